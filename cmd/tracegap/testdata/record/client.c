// Usage: client SCENARIO CALLS. Calls the graph y = -x through TensorFlow's C API.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tensorflow/c/c_api.h"

static TF_Graph *graph;
static TF_Session *session;
static TF_Output x, y;
static int calls;

static void require(int ok, const char *what) {
  if (!ok) {
    fprintf(stderr, "client: %s\n", what);
    exit(99);
  }
}

static void build_graph(TF_Status *status) {
  graph = TF_NewGraph();
  TF_OperationDescription *op = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(op, "dtype", TF_FLOAT);
  x.oper = TF_FinishOperation(op, status);
  op = TF_NewOperation(graph, "Neg", "y");
  TF_AddInput(op, x);
  y.oper = TF_FinishOperation(op, status);
}

static void open_session(const char *config, TF_Status *status) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, config, strlen(config), status);
  session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  require(TF_GetCode(status) == TF_OK, TF_Message(status));
}

// call feeds length values, or nothing if length is 0. It returns NULL if the call failed.
static TF_Tensor *call(int64_t length, const char *options, TF_Buffer *metadata) {
  TF_Status *status = TF_NewStatus();
  TF_Tensor *in = TF_AllocateTensor(TF_FLOAT, &length, 1, (size_t)length * sizeof(float)), *out = NULL;
  if (length) *(float *)TF_TensorData(in) = 3;
  TF_Buffer buffer = {options, options ? strlen(options) : 0, NULL};
  TF_SessionRun(session, options ? &buffer : NULL, &x, &in, length > 0, &y, &out, 1, NULL, 0, metadata, status);
  require((TF_GetCode(status) == TF_OK) == (out != NULL), "the status and the result disagree");
  require(!out || *(float *)TF_TensorData(out) == -3, "wrong result");
  TF_DeleteTensor(in);
  TF_DeleteStatus(status);
  return out;
}

static void keep(void *data, size_t length, void *arg) {}

static void *loop(void *unused) {
  for (int i = 0; i < calls; i++) TF_DeleteTensor(call(1, NULL, NULL));
  return unused;
}

// with_options prints the first tag of each RunMetadata: 10 for step stats, 26
// for a partition graph, and 0 if it is empty.
static void with_options(const char *options) {
  for (int i = 0; i < calls; i++) {
    TF_Buffer *metadata = TF_NewBuffer();
    TF_Tensor *out = call(1, options, metadata);
    printf(out ? "%d " : "failed ", metadata->length ? *(const char *)metadata->data : 0);
    TF_DeleteTensor(out);
    TF_DeleteBuffer(metadata);
  }
}

static long nanoseconds(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000000000L + t.tv_nsec;
}

static void report_signal(int number) {
  char line[] = {'0' + number / 10, '0' + number % 10, '\n'};
  if (write(1, line, sizeof line) < 0) _exit(98);
}

int main(int argc, char **argv) {
  require(argc == 3, "usage");
  const char *scenario = argv[1];
  calls = atoi(argv[2]);
#define IS(name) (strcmp(scenario, name) == 0)
  TF_Status *status = TF_NewStatus();
  build_graph(status);
  // inter_op_parallelism_threads: -1 runs ops on the caller's thread, which is
  // steadier to time and survives a fork.
  open_session(IS("time") || IS("fork") ? "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01" : "", status);

  if (IS("loop")) {
    loop(NULL);
  } else if (IS("leak")) {
    for (int i = 0; i < calls; i++) call(1, NULL, NULL);
  } else if (IS("ahead")) {  // allocates every input first, and then feeds and frees them out of order
    TF_Tensor **inputs = calloc((size_t)calls, sizeof *inputs);
    for (int i = 0; i < calls; i++) inputs[i] = TF_AllocateTensor(TF_FLOAT, NULL, 0, sizeof(float));
    for (int i = 0; i < calls; i++) {
      TF_Tensor **in = &inputs[i * 7919 % calls], *out;
      TF_SessionRun(session, NULL, &x, in, 1, &y, &out, 1, NULL, 0, NULL, status);
      TF_DeleteTensor(*in);
      TF_DeleteTensor(out);
    }
  } else if (IS("wrap")) {
    _Alignas(64) float value = 3;
    for (int i = 0; i < calls; i++) {
      TF_Tensor *in = TF_NewTensor(TF_FLOAT, NULL, 0, &value, sizeof value, keep, NULL), *out;
      TF_SessionRun(session, NULL, &x, &in, 1, &y, &out, 1, NULL, 0, NULL, status);
      TF_DeleteTensor(in);
      TF_DeleteTensor(out);
    }
  } else if (IS("sessions")) {
    for (int i = 0; i < calls; i++) {
      TF_DeleteTensor(call(1, NULL, NULL));
      TF_DeleteSession(session, status);
      open_session("", status);
    }
  } else if (IS("fail")) {
    for (int i = 0; i < calls; i++) require(!call(0, NULL, NULL), "a call with no input succeeded");
  } else if (IS("groups")) {
    for (int i = 0; i < calls / 4; i++) TF_DeleteTensor(call(2, NULL, NULL));
    for (int i = 0; i < calls; i++) TF_DeleteTensor(call(1 << 20, NULL, NULL));
    TF_DeleteSession(session, status);
    open_session("\x10\x01\x28\x01", status);  // one thread of each kind
    for (int i = 0; i < calls / 5; i++) TF_DeleteTensor(call(2, NULL, NULL));
  } else if (IS("shapes")) {
    for (int i = 1; i <= calls; i++) TF_DeleteTensor(call(i, NULL, NULL));
  } else if (IS("threads")) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, loop, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  } else if (IS("fork")) {
    loop(NULL);
    int how = 0;
    pid_t child = fork();
    calls *= child ? 1 : 3;
    loop(NULL);
    if (!child) _exit(0);
    require(waitpid(child, &how, 0) == child && how == 0, "the child failed");
  } else if (IS("metadata")) {
    with_options(NULL);
  } else if (IS("partitions")) {
    with_options("\x28\x01");  // output_partition_graphs: true
  } else if (IS("own-trace")) {
    with_options("\x08\x01");  // trace_level: SOFTWARE_TRACE
  } else if (IS("bad-options")) {
    with_options("\x7a\x02");  // cut short, by as much as a trace_level takes
  } else if (IS("wait")) {     // prints each signal's number until its input ends
    loop(NULL);
    signal(SIGINT, report_signal);
    signal(SIGTERM, report_signal);
    signal(SIGUSR1, report_signal);
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF) {
    }
  } else if (IS("time")) {  // prints the mean wall and CPU time of a warm call, with its two tensors
    for (int i = 0; i < 100; i++) TF_DeleteTensor(call(1, NULL, NULL));
    long wall = nanoseconds(CLOCK_MONOTONIC), cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    loop(NULL);
    printf("%ld %ld\n", (nanoseconds(CLOCK_MONOTONIC) - wall) / calls, (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / calls);
  } else {
    require(0, "unknown scenario");
  }
  return 0;
}
