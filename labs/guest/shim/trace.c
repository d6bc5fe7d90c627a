/* Sees every file that a program and its children look for, read or write, by stopping them at those calls. */
#include "shim.h"

#ifdef CAN_TRACE
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The kernel's own definitions, which an old sysroot lacks. */
#ifdef __x86_64__
#define ARCH 0xC000003E
#define STATX 332
#define RENAMEAT2 316
#define EXECVEAT 322
#else
#define ARCH 0xC00000B7
#define STATX 291
#define RENAMEAT2 276
#define EXECVEAT 281
#endif
enum { OPENAT2 = 437, FACCESSAT2 = 439, GET_SYSCALL_INFO = 0x420e, SECCOMP_EVENT = 7 };
enum { FOLLOW_CHILDREN = 0x1e, TRACE_SECCOMP = 0x80, EXIT_KILL = 0x100000, NO_NEW_PRIVILEGES = 38 };
enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_ANY_BIT = 0x45, RETURN = 0x06, STOP = 0x7ff00000, ALLOW = 0x7fff0000 };
struct instruction { uint16_t code; uint8_t if_so, if_not; uint32_t value; };
struct call { uint32_t kind, arch; uint64_t at, stack, number, arguments[6]; uint32_t data; };

enum action { LOOK, RUN, OPEN, REMOVE, RENAME, LIST, OTHER };
static const struct { int number; enum action action; int has_folder; } CALLS[] = {
#ifdef __x86_64__
    {SYS_open, OPEN, 0}, {SYS_stat, LOOK, 0}, {SYS_access, LOOK, 0},
    {SYS_unlink, REMOVE, 0}, {SYS_rename, RENAME, 0}, {SYS_getdents, LIST, 0}, {SYS_creat, OTHER, 0},
    {SYS_mkdir, OTHER, 0}, {SYS_rmdir, OTHER, 0}, {SYS_link, OTHER, 0}, {SYS_symlink, OTHER, 0},
    {SYS_chmod, OTHER, 0},
#endif
    {SYS_openat, OPEN, 1}, {SYS_newfstatat, LOOK, 1}, {STATX, LOOK, 1}, {SYS_faccessat, LOOK, 1},
    {FACCESSAT2, LOOK, 1}, {SYS_chdir, LOOK, 0}, {SYS_execve, RUN, 0},
    {SYS_unlinkat, REMOVE, 1}, {SYS_renameat, RENAME, 1}, {SYS_getdents64, LIST, 0}, {RENAMEAT2, OTHER, 1},
    {SYS_mkdirat, OTHER, 1}, {SYS_linkat, OTHER, 1}, {SYS_symlinkat, OTHER, 0}, {SYS_fchmodat, OTHER, 1},
    {SYS_truncate, OTHER, 0}, {OPENAT2, OTHER, 1}, {EXECVEAT, OTHER, 1},
};
enum { COUNT = sizeof CALLS / sizeof *CALLS };

/* Each stop is costly, so there is none for fstat, lstat and readlink. With those a compiler only asks about files
 * that it opens, most often for their real paths, which the cache looks up for itself. */
static int stop_at_calls(void) {
  struct instruction filter[COUNT + 8] = {
      {LOAD, 0, 0, 4}, {IF_EQUAL, 0, COUNT + 5, ARCH}, {LOAD, 0, 0, 0}, {IF_EQUAL, 0, 2, SYS_newfstatat},
      {LOAD, 0, 0, 40}, {IF_ANY_BIT, COUNT, COUNT + 1, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW}};
  for (int at = 0; at < COUNT; at++) filter[6 + at] = (struct instruction){IF_EQUAL, COUNT - at, 0, CALLS[at].number};
  filter[COUNT + 6] = (struct instruction){RETURN, 0, 0, ALLOW};
  filter[COUNT + 7] = (struct instruction){RETURN, 0, 0, STOP};
  struct { unsigned short length; void *first; } whole = {COUNT + 8, filter};
  return prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &whole);
}

/* The absolute path that a process means by a name in its memory, or by `folder` alone. Gives 0 if it has none. */
static int path_of(pid_t process, int folder, uint64_t address, char *path) {
  char name[PATH_MAX] = "", link[64];
  for (size_t at = 0; address && !memchr(name, 0, at); at += sizeof(long)) {
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, process, address + at, 0);
    if (errno || at == sizeof name) return 0;
    memcpy(name + at, &word, sizeof word);
  }
  ssize_t size = 0;
  if (address && !*name) return strcpy(path, "/dev/null"), 1; /* a file that is open, and so was seen before */
  if (*name != '/') {
    if (folder == AT_FDCWD) sprintf(link, "/proc/%d/cwd", process);
    else sprintf(link, "/proc/%d/fd/%d", process, folder);
    if ((size = readlink(link, path, PATH_MAX)) <= 0) return 0;
    if (*name) path[size++] = '/';
  }
  return strcpy(path + size, name), 1;
}

static void look_at_call(pid_t process, void (*touched)(enum use, const char *)) {
  struct call call;
  char path[2 * PATH_MAX + 2];
  int at = 0;
  if (ptrace((int)GET_SYSCALL_INFO, process, sizeof call, &call) <= 0 || call.arch != ARCH) return touched(DOES_MORE, "");
  while (at < COUNT && (uint64_t)CALLS[at].number != call.number) at++;
  if (at == COUNT) return touched(DOES_MORE, "");
  enum action action = CALLS[at].action;
  uint64_t *next = call.arguments;
  int folder = CALLS[at].has_folder || action == LIST ? (int)*next++ : AT_FDCWD;
  if (!path_of(process, folder, action == LIST ? 0 : *next++, path)) return touched(DOES_MORE, "");
  if (action == OPEN) {
    int writes = (*next & O_ACCMODE) != O_RDONLY || *next & O_CREAT;
    if (*next & O_APPEND) return touched(DOES_MORE, path);
    if (!(*next & (O_TRUNC | O_EXCL))) touched(READS, path);
    if (writes) touched(WRITES, path);
  } else {
    touched(action == OTHER ? DOES_MORE : action == LIST ? LISTS : action == RUN || action == RENAME ? READS : LOOKS_AT,
            path);
  }
  if (action == REMOVE || action == RENAME) touched(WRITES, path);
  if (action == RENAME) {
    folder = CALLS[at].has_folder ? (int)*next++ : AT_FDCWD;
    touched(path_of(process, folder, *next, path) ? WRITES : DOES_MORE, path);
  }
}

int run_traced(char **argv, int output, int errors, void (*touched)(enum use, const char *)) {
  int status, has_begun = 0;
  pid_t first = fork_compiler(), process;
  if (first < 0) return -1;
  if (first == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGSTOP) || stop_at_calls()) _exit(1);
    dup2(output, 1), dup2(errors, 2);
    become_program(argv);
  }
  if (waitpid(first, &status, 0) != first || !WIFSTOPPED(status)) return -1;
  if (ptrace(PTRACE_SETOPTIONS, first, 0, FOLLOW_CHILDREN | TRACE_SECCOMP | EXIT_KILL)) kill(first, SIGKILL);
  ptrace(PTRACE_CONT, first, 0, 0);
  while ((process = waitpid(-1, &status, __WALL)) > 0 && (process != first || WIFSTOPPED(status))) {
    if (!WIFSTOPPED(status)) continue;
    if (status >> 16 == SECCOMP_EVENT) has_begun = 1, look_at_call(process, touched);
    /* Each new process starts with a SIGSTOP that is meant for the tracer. */
    ptrace(PTRACE_CONT, process, 0, (long)(status >> 16 || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status)));
  }
  return has_begun ? status : -1;
}
#endif
