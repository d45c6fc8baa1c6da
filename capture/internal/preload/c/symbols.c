// Finds TensorFlow's own functions, wherever the program loaded them.
#include "preload.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

struct search {
  int index;
  char path[PATH_MAX];
};

static int take_path(struct dl_phdr_info *info, size_t size, void *arg) {
  struct search *search = arg;
  (void)size;
  if (search->index-- > 0) return 0;
  snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
  return 1;
}

static bool is_ours(void *address) {
  Dl_info found, self;
  return dladdr(address, &found) && dladdr((void *)is_ours, &self) && found.dli_fbase == self.dli_fbase;
}

// The JVM and Python load TensorFlow with RTLD_LOCAL, where RTLD_NEXT does not
// look, so each loaded library is asked. dlopen must not be called from
// dl_iterate_phdr, which therefore gives one path at a time.
static void *search_libraries(const char *name) {
  struct search search;
  for (int i = 0; search.index = i, dl_iterate_phdr(take_path, &search); i++) {
    void *library = search.path[0] ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) continue;
    void *address = dlsym(library, name);
    if (address && !is_ours(address)) return address;  // the handle stays open, so the address stays valid
    dlclose(library);
  }
  return NULL;
}

void *real(void **cached, const char *name) {
  void *address = __atomic_load_n(cached, __ATOMIC_ACQUIRE);
  if (address) return address;
  if (!(address = dlsym(RTLD_NEXT, name)) && !(address = search_libraries(name))) {
    fprintf(stderr, "tracegap: the program needs %s, and no library that it has loaded defines it\n", name);
    abort();
  }
  dlerror();  // the program must not find our failed look-ups there
  __atomic_store_n(cached, address, __ATOMIC_RELEASE);
  return address;
}

static const char *find_language(void) {
  void *jvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  if (jvm) {
    dlclose(jvm);
    return "java";
  }
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized")) return "python";
  return dlsym(RTLD_DEFAULT, "_cgo_topofstack") ? "go" : "c";
}

// language names what the program is written in, as far as its runtime shows.
const char *language(void) {
  static const char *cached;
  const char *name = __atomic_load_n(&cached, __ATOMIC_ACQUIRE);
  if (!name) {
    __atomic_store_n(&cached, name = find_language(), __ATOMIC_RELEASE);
    dlerror();
  }
  return name;
}
