/* The compiler cache. It knows nothing of options or languages: it sees what a compile does.
 *
 * An entry lists each path that the compile looked for, with what was there, and holds all that it wrote and
 * printed. It is used for the same command, folder, variables and limits, while all those paths are as they were.
 */
#include "shim.h"

#ifndef CAN_TRACE
int through_cache(char **argv, int *is_hit) { return (void)argv, (void)is_hit, -1; }
#else
#include <dirent.h>
#include <ftw.h>
#include <search.h>
#include <sys/resource.h>

enum { VARIANTS = 32, UNIT = 1 << 20 };
typedef unsigned __int128 digest;
struct file {
  char *path;
  digest states[WRITES]; /* for each kind of use, what was there before; 0 if it was not used so */
  int is_written, did_exist;
  struct file *next;
};
/* An entry is a row of these, each followed by its path and its content. */
struct part { digest state; uint64_t size; uint32_t path_size, mode, kind; };
enum { OUTPUT = DOES_MORE + 1, REMOVED, PRINTED, END };

static struct file *files;
static int is_spoilt; /* the compile did something that an entry cannot repeat */

static digest mixed(digest sum, const void *bytes, size_t size) {
  const digest odd = (digest)0x9e3779b97f4a7c15 << 64 | 0xf39cc0605cedc835;
  sum = (sum ^ size) * odd;
  for (size_t at = 0; at < size; at += sizeof sum) {
    digest block = 0;
    if (size - at >= sizeof block) memcpy(&block, (const char *)bytes + at, sizeof block);
    else memcpy(&block, (const char *)bytes + at, size - at);
    sum = (sum ^ sum >> 61 ^ block) * odd;
    sum = (sum ^ sum >> 67) * odd;
  }
  return sum;
}

static digest with_text(digest sum, const char *text) { return mixed(sum, text, strlen(text)); }

/* What the first `under` setting that holds for the path says of it, once its ".." parts are resolved. */
static int is_under(const char *path, const char *kind) {
  char plain[2 * PATH_MAX + 4] = "/", *end = plain + 1;
  for (size_t size; *path; path += size + (path[size] == '/')) {
    size = strcspn(path, "/");
    if (size == 2 && !strncmp(path, "..", 2)) end = end > plain + 1 ? (char *)memrchr(plain, '/', end - plain - 1) + 1 : end;
    else if (size && strncmp(path, ".", size)) end = stpcpy(mempcpy(end, path, size), "/");
  }
  *end = 0;
  for (char ***each = settings; *each; each++)
    if (!strcmp(**each, "under") && !strncmp(plain, (*each)[1], strlen((*each)[1]))) return !strcmp((*each)[2], kind);
  return 0;
}

/* Whether a header that is to be read once has the text of another. Their times then say if they count as one. */
static int is_twin(const char *content, size_t size, const char *real) {
  static struct header { digest text, path; struct header *next; } *headers;
  if (!strstr(content, "once") && !strstr(content, "#import")) return 0;
  struct header *new = malloc(sizeof *new);
  *new = (struct header){mixed(0, content, size), with_text(0, real), headers};
  for (struct header *old = headers; old; old = old->next)
    if (old->text == new->text) return old->path != new->path;
  return headers = new, 0;
}

/* These macros stand for times, which are in no file. */
static int names_time(const char *text) {
  return strstr(text, "__TIME__") || strstr(text, "__TIMESTAMP__") || strstr(text, "__DATE__");
}

/* Clang's precompiled headers hold the times of their inputs, and are refused when those differ. */
static int is_precompiled(const char *content, size_t size) {
  return memchr(content, 0, size) && memmem(content, size < 4096 ? size : 4096, "CPCH", 4);
}

static digest state_of(const char *path, enum use use) {
  struct stat facts;
  char real[PATH_MAX];
  if (stat(path, &facts) || !realpath(path, real)) return 1;
  digest state = with_text(facts.st_mode & (S_IFMT | S_IRUSR | S_IXUSR), real);
  if (use == LISTS) {
    DIR *folder = opendir(real);
    for (struct dirent *each; folder && (each = readdir(folder));) state += with_text(0, each->d_name);
    if (folder) closedir(folder);
  } else if (use == READS && !S_ISDIR(facts.st_mode) && !is_under(real, "fixed") && !is_under(real, "ignored")) {
    size_t size;
    char *content = S_ISREG(facts.st_mode) ? read_file(real, &size) : NULL;
    is_spoilt |= !content || is_precompiled(content, size); /* a pipe cannot be read twice */
    is_spoilt |= content && !memchr(content, 0, size) && (names_time(content) || is_twin(content, size, real));
    state = content ? mixed(state, content, size) : 1;
    free(content);
  }
  return state | 2;
}

static int by_path(const void *one, const void *other) {
  return strcmp(((const struct file *)one)->path, ((const struct file *)other)->path);
}

static void *known;

static struct file *file_at(const char *path) {
  struct file wanted = {.path = (char *)path}, **found = tfind(&wanted, &known, by_path);
  if (found) return *found;
  struct file *file = calloc(1, sizeof *file);
  *file = (struct file){.path = strdup(path), .did_exist = !access(path, F_OK), .next = files};
  tsearch(file, &known, by_path);
  return files = file;
}

static digest first_state(struct file *file, enum use use) {
  return file->states[use] ? file->states[use] : (file->states[use] = state_of(file->path, use));
}

static void touched(enum use use, const char *path) {
  if (*path && (is_under(path, "ignored") || (use == LOOKS_AT && is_under(path, "refused")))) return;
  if (use == DOES_MORE || is_under(path, "refused")) is_spoilt = 1;
  else if (is_under(path, "fixed") || (use == LISTS && !strcmp(path, "/tmp"))) return; /* nvcc tidies up there */
  else if (use == WRITES) file_at(path)->is_written = 1;
  else if (!file_at(path)->is_written) first_state(file_at(path), use);
}

static int write_all(int file, const char *bytes, size_t size) {
  for (ssize_t done; size; bytes += done, size -= done)
    if ((done = write(file, bytes, size)) < 0) return 0;
  return 1;
}

/* Does what an entry says, if its inputs, which come first in it, are all as they were. */
static int replay(const char *entry) {
  FILE *stream = fopen(entry, "re");
  struct part part = {.kind = 0};
  char path[2 * PATH_MAX + 2];
  while (stream && fread(&part, sizeof part, 1, stream) && part.kind < END && part.path_size <= sizeof path &&
         fread(path, part.path_size, 1, stream)) {
    if (part.kind < WRITES && first_state(file_at(path), part.kind) != part.state) break;
    if (part.kind == REMOVED) unlink(path);
    if (part.kind != OUTPUT && part.kind != PRINTED) continue;
    char *content = malloc(part.size + 1);
    if (!content || fread(content, 1, part.size, stream) != part.size || mixed(0, content, part.size) != part.state) break;
    if (part.kind == PRINTED) {
      write_all(part.mode, content, part.size);
    } else {
      struct stat old; /* a compiler writes through some links and replaces others */
      if (!lstat(path, &old) && !S_ISREG(old.st_mode)) break;
      unlink(path); /* it may be a hard link to another file */
      int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, part.mode);
      if (file < 0 || !write_all(file, content, part.size) || close(file)) break;
    }
    free(content);
  }
  if (stream) fclose(stream);
  return part.kind == END;
}

static void add(FILE *entry, struct part part, const char *path, const char *content) {
  part.path_size = strlen(path) + 1;
  part.state = content ? mixed(0, content, part.size) : part.state;
  fwrite(&part, sizeof part, 1, entry);
  fwrite(path, part.path_size, 1, entry);
  if (content) fwrite(content, 1, part.size, entry);
}

/* Gives a digest of the inputs. */
static digest add_files(FILE *entry) {
  digest all = 0;
  for (struct file *file = files; file; file = file->next)
    for (enum use use = LOOKS_AT; use < WRITES; use++)
      /* Whether an old output was there is no input, so that clean and incremental builds share entries. */
      if (file->states[use] && !(use == LOOKS_AT && file->is_written && !access(file->path, F_OK))) {
        is_spoilt |= !file->is_written && state_of(file->path, use) != file->states[use];
        add(entry, (struct part){.kind = use, .state = file->states[use]}, file->path, NULL);
        all += file->states[use];
      }
  for (struct file *file = files; file; file = file->next) {
    struct stat facts;
    size_t size = 0;
    if (!file->is_written) continue;
    if (lstat(file->path, &facts)) {
      if (file->did_exist) add(entry, (struct part){.kind = REMOVED}, file->path, NULL);
      continue;
    }
    char *content = S_ISREG(facts.st_mode) ? read_file(file->path, &size) : NULL;
    is_spoilt |= !content || is_precompiled(content, size);
    add(entry, (struct part){.kind = OUTPUT, .mode = facts.st_mode & 0777, .size = size}, file->path, content);
    free(content);
  }
  return all;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts, (void)kind;
  if (place->level) remove(path);
  return 0;
}

/* A file grows by a byte for each MiB that is stored. At the limit, the cache starts again from nothing. */
static void count_size(const char *cache, long size, digest chance) {
  char *counter = format("%s/size", cache);
  int file = open(counter, O_WRONLY | O_APPEND | O_CREAT, 0666);
  for (long left = size + chance % UNIT; left >= UNIT; left -= UNIT) write_all(file, ".", 1);
  if (lseek(file, 0, SEEK_END) > atol(setting("cache")[2])) nftw(cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static digest key_of(char **argv) {
  mode_t mask = umask(0);
  umask(mask);
  digest key = with_text(with_text(mask, setting("cache")[1]), get_current_dir_name()), variables = 0;
  const int kinds[] = {RLIMIT_STACK, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU, RLIMIT_FSIZE};
  for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++) {
    struct rlimit limit = {0, 0};
    getrlimit(kinds[at], &limit);
    key = mixed(key, &limit.rlim_cur, sizeof limit.rlim_cur);
  }
  for (; *argv; argv++) key = with_text(key, *argv);
  for (char **variable = environ; *variable; variable++) {
    char **name = setting("unread");
    while (*name && strncmp(*variable, *name, strlen(*name))) name++;
    if (!*name) variables += with_text(0, *variable);
  }
  return mixed(key, &variables, sizeof variables);
}

/* Whether a file of options has the word "-". Standard input is not opened, so the trace does not show it. */
static int reads_input(const char *path) {
  struct stat facts;
  size_t size;
  char *options = !stat(path, &facts) && S_ISREG(facts.st_mode) ? read_file(path, &size) : NULL;
  for (char *word; (word = strsep(&options, " \t\r\n\"'"));)
    if (!strcmp(word, "-")) return 1;
  return 0;
}

int through_cache(char **argv, int *is_hit) {
  if (isatty(2) || fcntl(1, F_GETFD) < 0 || fcntl(2, F_GETFD) < 0) return -1; /* on a terminal it would use colours */
  for (char **word = argv; *word; word++)
    if (names_time(*word) || (**word == '@' && reads_input(*word + 1))) return -1;
  digest key = key_of(argv);
  const char *cache = *setting("cache");
  char *folder = format("%s/%016lx%016lx", cache, (unsigned long)(key >> 64), (unsigned long)key);
  for (int variant = 0; variant < VARIANTS; variant++)
    if ((*is_hit = replay(format("%s/%d", folder, variant)))) return 0;

  known = files = NULL, is_spoilt = 0;
  int streams[3]; /* the entry, and what the compile prints */
  char *staged = NULL;
  for (int number = 2; number >= 0; number--) {
    if ((streams[number] = mkostemp(staged = format("%s/new.XXXXXX", cache), O_CLOEXEC)) < 0) return -1;
    if (number) unlink(staged);
  }
  int status = run_traced(argv, streams[1], streams[2], touched);
  FILE *entry = fdopen(streams[0], "w");
  digest inputs = status || is_spoilt ? 0 : add_files(entry);
  for (int number = 1; number < 3; number++) {
    size_t size = 0;
    char *said = read_file(format("/proc/self/fd/%d", streams[number]), &size);
    is_spoilt |= !said;
    write_all(number, said, size);
    add(entry, (struct part){.kind = PRINTED, .mode = number, .size = size}, "", said);
  }
  add(entry, (struct part){.kind = END}, "", NULL);
  long size = ftell(entry);
  if (ferror(entry) | fclose(entry) || status || is_spoilt) return unlink(staged), status;
  mkdir(folder, 0777);
  if (rename(staged, format("%s/%d", folder, (int)((inputs >> 64) % VARIANTS)))) unlink(staged);
  count_size(cache, size, (key + inputs) >> 32);
  return status;
}
#endif
