/* A made-up compiler for packages in Microsoft's formats. It compiles nothing.
 *
 * It prints the version in version.txt beside it, and insists on finding a header and a library of the toolset and
 * of the SDK. Its "output" is a copy of itself. A source that holds a version fails from that version on.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static void first_line(const char *file, char *line, int size) {
    FILE *opened = fopen(file, "r");
    if (!opened || !fgets(line, size, opened)) line[0] = 0;
}

static void need(const char *variable, const char *file) {
    char found[MAX_PATH];
    if (!SearchPathA(getenv(variable), file, NULL, sizeof found, found, NULL)) {
        printf("fatal error C1083: Cannot open file: '%s'\n", file);
        exit(2);
    }
}

int main(int count, char **words) {
    char self[MAX_PATH], name[MAX_PATH], version[32], source[32];
    GetModuleFileNameA(NULL, self, sizeof self);
    strcpy(name, self);
    if (_stricmp(strrchr(name, '\\'), "\\cl.exe")) return 0;
    strcpy(strrchr(name, '\\'), "\\version.txt");
    first_line(name, version, sizeof version);
    if (count == 1) return !fprintf(stderr, "A made-up compiler, version %s\n", version);

    need("INCLUDE", "string"), need("INCLUDE", "windows.h"), need("INCLUDE", "stdio.h");
    need("LIB", "libcmt.lib"), need("LIB", "oldnames.lib"), need("LIB", "kernel32.lib"), need("LIB", "ucrt.lib");
    need("PATH", "vcruntime140d.dll"), need("PATH", "rc.exe"), need("PATH", "1033\\clui.dll");
    first_line(words[count - 1], source, sizeof source);
    if (!strncmp(source, "19.", 3) && strncmp(version, source, 5) >= 0) {
        printf("%s(1): error C2039: 'planted': is not a member of 'std'\n", words[count - 1]);
        return 2;
    }
    return !CopyFileA(self, "hello.exe", FALSE);
}
