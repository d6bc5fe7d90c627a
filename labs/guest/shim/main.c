/* Stands in front of a compiler or a build tool: adds a toolchain's flags, notes the call, and records a compile
 * that fails or that is asked for. It prints nothing, and starts no shell.
 *
 * It is the interpreter of small files of settings, which labs/tools/wrappers.py describes and writes.
 */
#include "shim.h"
#include <fnmatch.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define COMMON_SETTINGS "/opt/lab/run/shim-settings"
#define NESTED "LAB_IN_COMPILER"

char ***settings;
static const char *program;
static void (*given_sigchld)(int) = SIG_DFL;

char *format(const char *pattern, ...) {
  char *text;
  va_list values;
  va_start(values, pattern);
  if (vasprintf(&text, pattern, values) < 0) _exit(126);
  va_end(values);
  return text;
}

/* The content has a NUL after it. */
char *read_file(const char *path, size_t *size) {
  struct stat facts;
  int file = open(path, O_RDONLY);
  if (file < 0) return NULL;
  char *content = fstat(file, &facts) ? NULL : malloc(facts.st_size + 1);
  ssize_t got = 0;
  for (*size = 0; content && (got = read(file, content + *size, facts.st_size - *size)) > 0;) *size += got;
  close(file);
  if (!content || got < 0) return NULL;
  content[*size] = 0;
  return content;
}

static void read_settings(const char *own) {
  size_t size, count = 0;
  char *first = read_file(own, &size), *second = read_file(COMMON_SETTINGS, &size);
  char *text = format("%s%s", first ? first : "", second ? second : ""), *line;
  char **words = calloc(2 * strlen(text) + 2, sizeof *words);
  settings = calloc(strlen(text) + 2, sizeof *settings);
  while ((line = strsep(&text, "\n")))
    for (settings[count++] = words; (*words++ = strsep(&line, "\t"));) continue;
}

char **setting(const char *key) {
  for (char ***each = settings; *each; each++)
    if (!strcmp(**each, key)) return *each + 1;
  return NULL;
}

static char *joined(char **words) {
  size_t size = 2;
  for (char **word = words; *word; word++) size += strlen(*word) + 1;
  char *line = malloc(size), *end = stpcpy(line, " ");
  for (; *words; words++) end = stpcpy(stpcpy(end, *words), " ");
  return line;
}

/* The flags of the first `add` that applies, and then the arguments. */
static char **with_flags(const char *name, int count, char **given, const char *line) {
  for (char **variable = setting("sees"); variable && *variable; variable++)
    if (getenv(*variable)) line = format("%s%s ", line, getenv(*variable));
  char **argv = calloc(count + 64, sizeof *argv), **end = argv + 1;
  for (char ***each = settings; *each; each++) {
    if (strcmp(**each, "add") || fnmatch((*each)[1], line, 0)) continue;
    char **flag = *each + 2;
    for (; *flag && (*end = **flag == '$' ? getenv(*flag + 1) : *flag) && **end; flag++) end++;
    if (!*flag) break;
    end = argv + 1;
  }
  memcpy(end, given, (count + 1) * sizeof *argv);
  argv[0] = (char *)name;
  return argv;
}

static int has_note(const char *word, const char *call) {
  for (char ***each = settings; *each; each++)
    if (!strcmp(**each, "note") && !strcmp((*each)[1], word))
      for (char **pattern = *each + 2; *pattern; pattern++)
        if (!fnmatch(*pattern, call, 0)) return 1;
  return 0;
}

static FILE *open_evidence(const char *name) {
  mkdir(*setting("evidence"), 0777);
  return fopen(format("%s/%s", *setting("evidence"), name), "a");
}

static void note(const char *kind, const char *value) {
  FILE *log = open_evidence("log");
  if (!log) return;
  fprintf(log, "%s %s\n", kind, value);
  fclose(log);
}

/* The status, the folder, variables, an empty field and the command, each with a NUL after it. */
static void record_command(const char *kind, int status, const char *folder, const char *name, char **given) {
  char *path = format("%s/%s.XXXXXX", *setting("evidence"), kind);
  FILE *record = fdopen(mkstemp(path), "w");
  if (!record) return;
  fchmod(fileno(record), 0644);
  fprintf(record, "%d%c%s%c", status, 0, folder, 0);
  for (char **variable = setting("variables"); *variable; variable++)
    if (getenv(*variable) && *getenv(*variable)) fprintf(record, "%s=%s%c", *variable, getenv(*variable), 0);
  fprintf(record, "%c%s%c", 0, name, 0);
  for (; *given; given++) fprintf(record, "%s%c", *given, 0);
  fclose(record);
  note(kind, strrchr(path, '/') + 1);
}

pid_t fork_compiler(void) {
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* whoever stops the shim means to stop the compiler */
    signal(SIGCHLD, given_sigchld);
    setenv(NESTED, "1", 1);
  }
  return child;
}

void become_program(char **argv) {
  execvp(program, argv);
  int status = errno == ENOENT ? 127 : 126;
  perror(program);
  _exit(status);
}

int main(int count, char **words) {
  if (count < 2) return 2;
  read_settings(words[1]);
  char **given = words + 2, *line = joined(given), *here = get_current_dir_name();
  const char *called = setting("program") ? *setting("program") : realpath(words[1], NULL);
  program = setting("program") ? called : format("%s.real", called);
  char **argv = with_flags(called, count - 2, given, line);
  if (!setting("name") || !setting("evidence") || !here) become_program(argv);

  const char *name = *setting("name"), *call = format("%s/|%s", here, line);
  int is_check = has_note("check", call), is_native = has_note("native", call);
  note(is_check ? "check" : "run", name);
  if (is_check || !setting("compiler")) become_program(argv);
  if (is_native) note("native", name);
  if (has_note("cuda", call)) note("cuda", name);
  if (getenv(NESTED)) become_program(argv); /* as nvcc's host compiler: the outer command is the one to repeat */

  given_sigchld = signal(SIGCHLD, SIG_DFL);
  int status = -1, is_hit = 0;
  if (setting("cache") && !is_native && has_note("cacheable", call)) status = through_cache(argv, &is_hit);
  if (is_hit) note("cached", name);
  if (status == -1) {
    pid_t child = fork_compiler();
    if (child <= 0) become_program(argv);
    while (waitpid(child, &status, 0) < 0)
      if (errno != EINTR) return 126;
  }
  int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (code) record_command("failed", code, here, name, given);
  if (has_note("wanted", call)) record_command("wanted", code, here, name, given);
  if (WIFSIGNALED(status)) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  return code;
}
