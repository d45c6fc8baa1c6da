// Remembers how each session was made: its ConfigProto, and its SavedModel.
#include "preload.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

// An origin belongs to a live TF_SessionOptions or TF_Session.
struct origin {
  struct origin *next;
  const void *owner;
  void *config;
  size_t config_length;
  bool config_known;
  char *model;
  int64_t loaded_unix;  // in seconds
  uint32_t number;      // from 1, once the session has been called
};

static struct origin *origins;
static uint32_t numbered;

static struct origin **find(const void *owner) {
  struct origin **link = &origins;
  while (*link && (*link)->owner != owner) link = &(*link)->next;
  return link;
}

static void drop(const void *owner) {
  struct origin **link = find(owner), *origin = *link;
  if (!origin) return;
  *link = origin->next;
  free(origin->config);
  free(origin->model);
  free(origin);
}

static struct origin *put(const void *owner, const void *config, size_t length) {
  drop(owner);
  struct origin *origin = malloc(sizeof *origin);
  if (!origin) return NULL;
  *origin = (struct origin){.next = origins, .owner = owner, .config = length ? malloc(length) : NULL};
  if (origin->config) memcpy(origin->config, config, origin->config_length = length);
  origin->config_known = origin->config_length == length;
  return origins = origin;
}

static TF_Session *created(TF_Session *session, const TF_SessionOptions *options, const char *model) {
  if (!session || !settings.on) return session;
  char *path = model ? realpath(model, NULL) : NULL;
  lock();
  groups_retire(session);
  struct origin *from = *find(options), *origin = put(session, from ? from->config : NULL, from ? from->config_length : 0);
  if (origin) {
    origin->model = path;
    origin->loaded_unix = time(NULL);
  } else {
    free(path);
  }
  unlock();
  return session;
}

// session_number describes a session in the notes when it is first asked for.
uint32_t session_number(const TF_Session *session) {
  struct origin *origin = *find(session);
  if (!origin) {
    if (!(origin = put(session, NULL, 0))) return 0;
    origin->config_known = false;
  }
  if (!origin->number) {
    struct note note;
    note_begin(&note, "session");
    note_number(&note, origin->number = ++numbered);
    note_number(&note, origin->config_known);
    note_bytes(&note, origin->config, origin->config_length);
    note_text(&note, origin->model ? origin->model : "");
    note_number(&note, origin->loaded_unix);
    note_end(&note);
  }
  return origin->number;
}

void sessions_forget(void) {
  numbered = 0;
  for (struct origin *origin = origins; origin; origin = origin->next) origin->number = 0;
}

void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t length, TF_Status *status) {
  REAL(TF_SetConfig)(options, proto, length, status);
  lock();
  put(options, proto, length);
  unlock();
}

void TF_DeleteSessionOptions(TF_SessionOptions *options) {
  lock();
  drop(options);
  unlock();
  REAL(TF_DeleteSessionOptions)(options);
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
  return created(REAL(TF_NewSession)(graph, options, status), options, NULL);
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options, const TF_Buffer *run_options, const char *dir,
                                         const char *const *tags, int ntags, TF_Graph *graph, TF_Buffer *meta_graph,
                                         TF_Status *status) {
  return created(REAL(TF_LoadSessionFromSavedModel)(options, run_options, dir, tags, ntags, graph, meta_graph, status), options, dir);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
  lock();
  drop(session);
  groups_retire(session);  // the next session may get its address
  unlock();
  REAL(TF_DeleteSession)(session, status);
}
