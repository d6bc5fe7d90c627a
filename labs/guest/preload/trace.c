/* Preloaded into a captured command: notes each program that starts and each file that is opened for reading, and
   the variables that the project's own programs ask for.
   Records are a letter, a path or a name, and a NUL. They go to the file that LAB_TRACE names. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SLOTS (1 << 19)

static char trace[4096];
/* The file starts with a table of hashes that all processes share, so that each record is written once. */
static uint64_t *seen;
static int is_the_projects;

static int is_new(const char *record) {
  uint64_t hash = 14695981039346656037ULL;
  int tries;
  while (*record) hash = (hash ^ (unsigned char)*record++) * 1099511628211ULL;
  for (tries = 0; tries < 64; tries++) {
    uint64_t was = __sync_val_compare_and_swap(&seen[(hash + tries) % SLOTS], 0, hash);
    if (was == 0 || was == hash) return was == 0;
  }
  return 1;
}

static void note(char letter, const char *path) {
  char record[4096];
  int error = errno;
  size_t used = 1;
  if (!seen || !path) return;
  record[0] = letter;
  if (letter != 'V' && path[0] != '/' && getcwd(record + 1, sizeof record - 2)) {
    used = strlen(record);
    record[used++] = '/';
  }
  if (used + strlen(path) < sizeof record) {
    strcpy(record + used, path);
    if (is_new(record)) {
      /* Opened each time, for a program may close or reuse any descriptor. */
      long file = syscall(SYS_openat, AT_FDCWD, trace, O_WRONLY | O_APPEND | O_CLOEXEC);
      if (file >= 0) {
        syscall(SYS_write, file, record, strlen(record) + 1);
        syscall(SYS_close, file);
      }
    }
  }
  errno = error;
}

char *getenv(const char *name) {
  size_t length = strlen(name);
  char **entry;
  for (entry = environ; entry && *entry; entry++)
    if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
      if (is_the_projects) note('V', name);
      return *entry + length + 1;
    }
  return 0;
}

__attribute__((constructor)) static void start(void) {
  const char *name = getenv("LAB_TRACE"), *project = getenv("LAB_TRACE_PROJECT");
  char program[4096];
  int error = errno;
  long file = name && strlen(name) < sizeof trace ? syscall(SYS_openat, AT_FDCWD, name, O_RDWR) : -1;
  if (file >= 0) {
    void *table = mmap(0, SLOTS * sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    syscall(SYS_close, file);
    strcpy(trace, name);
    seen = table == MAP_FAILED ? 0 : table;
    if (length > 0) {
      program[length] = 0;
      note('X', program);
      /* The link or script by which it was started may be from another package. */
      note('X', (const char *)getauxval(AT_EXECFN));
      is_the_projects = project && strncmp(program, project, strlen(project)) == 0;
    }
  }
  errno = error;
}

#define REAL(name, type) \
  static type;           \
  if (!real) *(void **)&real = dlsym(RTLD_NEXT, #name)

#define MODE(flags)                                            \
  mode_t mode = 0;                                             \
  if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) { \
    va_list rest;                                              \
    va_start(rest, flags);                                     \
    mode = va_arg(rest, mode_t);                               \
    va_end(rest);                                              \
  }

static int opened(int file, int folder, const char *path, int flags) {
  int is_read = (flags & O_ACCMODE) == O_RDONLY && !(flags & O_DIRECTORY);
  if (file >= 0 && is_read && (folder == AT_FDCWD || path[0] == '/')) note('F', path);
  return file;
}

#define OPEN(name)                                                 \
  int name(const char *path, int flags, ...) {                     \
    REAL(name, int (*real)(const char *, int, ...));               \
    MODE(flags)                                                    \
    return opened(real(path, flags, mode), AT_FDCWD, path, flags); \
  }
#define CHECKED_OPEN(name)                                   \
  int name(const char *path, int flags) {                    \
    REAL(name, int (*real)(const char *, int));              \
    return opened(real(path, flags), AT_FDCWD, path, flags); \
  }
#define OPENAT(name)                                                     \
  int name(int folder, const char *path, int flags, ...) {               \
    REAL(name, int (*real)(int, const char *, int, ...));                \
    MODE(flags)                                                          \
    return opened(real(folder, path, flags, mode), folder, path, flags); \
  }
#define FOPEN(name)                                        \
  FILE *name(const char *path, const char *how) {          \
    FILE *file;                                            \
    REAL(name, FILE *(*real)(const char *, const char *)); \
    file = real(path, how);                                \
    if (file && how[0] == 'r') note('F', path);            \
    return file;                                           \
  }

OPEN(open)
OPENAT(openat)
FOPEN(fopen)
#ifdef __GLIBC__
OPEN(open64)
OPENAT(openat64)
FOPEN(fopen64)
CHECKED_OPEN(__open_2)
CHECKED_OPEN(__open64_2)
#endif
