/* Preloaded into a build, this logs each file of the distribution's that a program looks for and does not find.
 *
 * It makes the system calls itself. Asking the loader for the next definition would allocate memory, and some
 * allocators open files while they start. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#ifndef LOG
#define LOG "lookups"
#endif
#ifndef __x86_64__
#error "Elsewhere, struct stat of the C library is not that of the kernel."
#endif

/* fcntl.h and unistd.h are left out, as they rename the functions that are defined here. */
long syscall(long, ...);
enum { HERE = -100, APPEND = 01 | 0100 | 02000 | 02000000, NO_FOLLOW = 0x100 };

static long noted(long result, const char *path) {
  if (result < 0 && errno == ENOENT && path && !strncmp(path, "/usr/", 5) && strncmp(path, "/usr/local/", 11)) {
    struct iovec line[] = {{(void *)path, strlen(path)}, {"\n", 1}};
    long log = syscall(SYS_openat, HERE, LOG, APPEND, 0666);
    if (log >= 0) {
      syscall(SYS_writev, log, line, 2);
      syscall(SYS_close, log);
    }
    errno = ENOENT;
  }
  return result;
}

#define UNUSED __attribute__((unused))
#define WATCH(name, parameters, ...) \
  int name parameters { return noted(syscall(__VA_ARGS__), path); }
#define WATCH_BOTH(name, ...) WATCH(name, __VA_ARGS__) WATCH(name##64, __VA_ARGS__)

WATCH_BOTH(open, (const char *path, int flags, int mode), SYS_openat, HERE, path, flags, mode)
WATCH_BOTH(openat, (int at, const char *path, int flags, int mode), SYS_openat, at, path, flags, mode)
WATCH_BOTH(stat, (const char *path, void *out), SYS_newfstatat, HERE, path, out, 0)
WATCH_BOTH(lstat, (const char *path, void *out), SYS_newfstatat, HERE, path, out, NO_FOLLOW)
WATCH_BOTH(__xstat, (UNUSED int version, const char *path, void *out), SYS_newfstatat, HERE, path, out, 0)
WATCH_BOTH(__lxstat, (UNUSED int version, const char *path, void *out), SYS_newfstatat, HERE, path, out, NO_FOLLOW)
WATCH(access, (const char *path, int mode), SYS_faccessat, HERE, path, mode)

#define WATCH_STREAM(name)                                               \
  void *name(const char *path, const char *mode) {                       \
    void *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, #name); \
    void *stream = next(path, mode);                                     \
    noted(stream ? 0 : -1, path);                                        \
    return stream;                                                       \
  }

WATCH_STREAM(fopen)
WATCH_STREAM(fopen64)
