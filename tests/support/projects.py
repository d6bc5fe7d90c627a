"""One small project, in each build system."""

MAIN = '#include <stdio.h>\nint main(void) { return puts("ring") < 0; }\n'
RINGS = {
    "CMake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_executable(ring main.c)\n"
        "enable_testing()\nadd_test(NAME runs COMMAND ring)\n",
        "build/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=/elsewhere\n",
    },
    "Meson": {"meson.build": "project('ring', 'c')\ntest('runs', executable('ring', 'main.c'))\n"},
    "Autotools": {
        "configure.ac": "AC_INIT([ring], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = ring\nring_SOURCES = main.c\nTESTS = ring\n",
    },
    "qmake": {"ring.pro": "TEMPLATE = app\nCONFIG -= qt\nCONFIG += testcase\nSOURCES = main.c\n"},
    "SCons": {"SConstruct": "ring = Program('ring', 'main.c')\nAlwaysBuild(Alias('check', ring, './ring'))\n"},
    "Make": {"Makefile": "ring: main.o\n\t$(CC) -o $@ $^\ncheck: ring\n\t./ring\n", "main.o": "the host's own"},
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
