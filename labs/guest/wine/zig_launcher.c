/* clang-cl.exe, lld-link.exe and llvm-lib.exe: each runs the zig.exe beside it as that program. */
typedef unsigned short Char;
typedef struct { unsigned size; char rest[100]; } __attribute__((aligned(8))) StartupInfo;
typedef struct { void *process, *thread; unsigned ids[2]; } ProcessInfo;

Char *GetCommandLineW(void);
unsigned GetModuleFileNameW(void *module, Char *name, unsigned size);
int CreateProcessW(Char *program, Char *line, void *, void *, int inherit, unsigned flags, void *environment,
                   Char *folder, StartupInfo *, ProcessInfo *);
unsigned WaitForSingleObject(void *handle, unsigned milliseconds);
int GetExitCodeProcess(void *process, unsigned *code);
void ExitProcess(unsigned code);

static Char line[2 * 32768] = {'"'};
static StartupInfo startup = {sizeof startup, {0}};

static Char *append(Char *end, const char *text) {
    while (*text) *end++ = *text++;
    return end;
}

void start(void) {
    Char *end = line + 1 + GetModuleFileNameW(0, line + 1, 1024), *given = GetCommandLineW();
    while (end[-1] != '\\') end--;
    const char *mode = (end[0] | 32) == 'c'   ? "clang --driver-mode=cl -fuse-ld=lld -Qunused-arguments -D_UCRT /GS-"
                       : (end[2] | 32) == 'd' ? "lld-link"
                                              : "lib";
    end = append(append(end, "zig.exe\" "), mode);
    for (int quoted = 0; *given && (quoted || *given > ' '); given++) quoted ^= *given == '"';
    while ((*end++ = *given++)) {}

    ProcessInfo child;
    unsigned code = 1;
    if (CreateProcessW(0, line, 0, 0, 1, 0, 0, 0, &startup, &child)) {
        WaitForSingleObject(child.process, ~0u);
        GetExitCodeProcess(child.process, &code);
    }
    ExitProcess(code);
}
