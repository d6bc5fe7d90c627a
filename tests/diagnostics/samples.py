"""Small logs in each format, with the errors that each holds as (message, file, line, code)."""

from __future__ import annotations

from labs.diagnostics.reader import read_log
from labs.model.findings import Findings

Expected = tuple[str, str | None, int | None, str | None]
RULE = "-" * 79


def read(log: str | bytes) -> Findings:
    return read_log(log.encode() if isinstance(log, str) else log)


def errors_in(log: str | bytes) -> list[Expected]:
    return [(error.message, error.file, error.line, error.code) for error in read(log).errors]


SAMPLES: dict[str, tuple[str, list[Expected]]] = {
    "gcc": (
        """[ 50%] Building CXX object CMakeFiles/app.dir/ring.cpp.o
In file included from /src/ring.cpp:2:
/src/ring.h: In function 'int size()':
/src/ring.h:7:10: error: 'slots' was not declared in this scope; did you mean 'slot'?
    7 |   return slots; // log("x.c:1:1: error: quoted");
      |          ^~~~~
/src/ring.h:3:5: note: 'slot' declared here
/src/ring.cpp:9:7: error: unused variable 'spare' [-Werror=unused-variable]
    9 |   int spare;
      |       ^~~~~
cc1plus: all warnings being treated as errors
make[2]: *** [CMakeFiles/app.dir/build.make:76: CMakeFiles/app.dir/ring.cpp.o] Error 1
make: *** [Makefile:91: all] Error 2
""",
        [
            ("'slots' was not declared in this scope; did you mean 'slot'?", "/src/ring.h", 7, None),
            ("unused variable 'spare'", "/src/ring.cpp", 9, "-Wunused-variable"),
        ],
    ),
    "gcc driver": (
        "x86_64-linux-gnu-g++-12: error: unrecognized command-line option '-fzork'\n",
        [("unrecognized command-line option '-fzork'", None, None, None)],
    ),
    "gcc crash": (
        """ring.cpp: In function 'void spin()':
ring.cpp:4:9: internal compiler error: in tsubst, at cp/pt.cc:1500
    4 |   turn<2>();
Please submit a full bug report, with preprocessed source.
""",
        [("internal compiler error: in tsubst, at cp/pt.cc:1500", "ring.cpp", 4, None)],
    ),
    "gfortran": (
        "f.f90:3:1:\n\n    3 | x = 1\n      | 1\nError: Symbol 'x' at (1) has no IMPLICIT type\n",
        [("Symbol 'x' at (1) has no IMPLICIT type", "f.f90", 3, None)],
    ),
    "clang": (
        """FAILED: CMakeFiles/app.dir/ring.c.o
ring.c:1:10: fatal error: 'zork/api.h' file not found
#include <zork/api.h>
         ^~~~~~~~~~~~
1 error generated.
ninja: build stopped: subcommand failed.
""",
        [("'zork/api.h' file not found", "ring.c", 1, None)],
    ),
    "clang crash": (
        """Stack dump:
0.\tProgram arguments: clang -c ring.c
 #0 0x00007f7f9cfd91a9 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int)
 #1 0x00007f7fa7aef44c clang::Sema::CheckRing(clang::Expr*)
 #2 0x00007f7fa7ac1048 clang::Parser::ParseStatement()
clang: error: clang frontend command failed with exit code 139 (use -v to see invocation)
""",
        [("internal compiler error: in clang::Sema::CheckRing", None, None, None)],
    ),
    "msbuild": (
        r"""2>C:\My Work\ring.cpp(12,5): error C2065: 'slots': undeclared identifier [C:\My Work\b\app.vcxproj]
2>C:\My Work\ring.h(3,7): message : see declaration of 'Ring' [C:\My Work\b\app.vcxproj]
3>ring.obj : error LNK2001: unresolved external symbol spin [C:\My Work\b\lib.vcxproj]
3>C:\My Work\b\lib.dll : fatal error LNK1120: 1 unresolved externals [C:\My Work\b\lib.vcxproj]
C:\VS\Common.targets(254,5): error MSB8066: Custom build for 'a.rule' exited with code 1. [C:\b\a.vcxproj]
Build FAILED.
""",
        [
            ("'slots': undeclared identifier", r"C:\My Work\ring.cpp", 12, "C2065"),
            ("unresolved external symbol spin", "ring.obj", None, "LNK2001"),
        ],
    ),
    "cl /WX": (
        "ring.c(4): error C2220: the following warning is treated as an error\n"
        "ring.c(4): warning C4101: 'spare': unreferenced local variable\n",
        [("'spare': unreferenced local variable", "ring.c", 4, "C4101")],
    ),
    "clang-cl": (
        r"C:\w\ring.c(4,9): error : unused variable 'spare' [-Werror,-Wunused-variable] [C:\w\app.vcxproj]",
        [("unused variable 'spare'", r"C:\w\ring.c", 4, "-Wunused-variable")],
    ),
    "error list": (
        "Error\tC2065\t'slots': undeclared identifier\tapp\tC:\\w\\ring.cpp\t12\t\n",
        [("'slots': undeclared identifier", r"C:\w\ring.cpp", 12, "C2065")],
    ),
    "nvcc": (
        """k.cu(3): error: identifier "spin" is undefined
1 error detected in the compilation of "k.cu".
ptxas k.ptx, line 21; error   : Not a name of any known instruction: 'zork'
ptxas fatal   : Ptx assembly aborted due to errors
nvcc fatal   : Unsupported gpu architecture 'compute_20'
""",
        [
            ('identifier "spin" is undefined', "k.cu", 3, None),
            ("Not a name of any known instruction: 'zork'", "k.ptx", 21, None),
            ("Unsupported gpu architecture 'compute_20'", None, None, None),
        ],
    ),
    "ld": (
        """/usr/bin/ld: main.o: in function `main':
/src/main.c:5: undefined reference to `spin'
/usr/bin/ld: b.o:(.bss+0x0): multiple definition of `slots'; a.o:(.bss+0x0): first defined here
/usr/bin/ld: cannot find -lzork: No such file or directory
collect2: error: ld returned 1 exit status
""",
        [
            ("undefined reference to 'spin'", "/src/main.c", 5, None),
            ("multiple definition of 'slots'", "b.o", None, None),
            ("cannot find -lzork: No such file or directory", None, None, None),
        ],
    ),
    "lld": (
        """ld.lld: error: undefined symbol: ring::spin(int)
>>> referenced by main.cpp:5
clang++: error: linker command failed with exit code 1 (use -v to see invocation)
""",
        [("undefined symbol: ring::spin(int)", "main.cpp", 5, None)],
    ),
    "apple ld": (
        'Undefined symbols for architecture arm64:\n  "_spin", referenced from:\n      _main in main.o\n'
        "ld: symbol(s) not found for architecture arm64\n",
        [("undefined symbol: _spin", None, None, None)],
    ),
    "cmake": (
        """CMake Error at src/CMakeLists.txt:3 (add_executable):
  Cannot find source file:

    ring.c

  Tried extensions .c .C .c++

-- Configuring incomplete, errors occurred!
""",
        [("Cannot find source file: ring.c", "src/CMakeLists.txt", 3, None)],
    ),
    "cmake trial build": (
        """CMake Error at /usr/share/cmake/Modules/CMakeTestCCompiler.cmake:67 (message):
  The C compiler

    "/usr/bin/cc"

  is not able to compile a simple test program.

    cc: error: unrecognized command-line option '-fzork'
""",
        [("unrecognized command-line option '-fzork'", None, None, None)],
    ),
    "cmake under powershell": (
        """cmake : CMake Error at CMakeLists.txt:5 (ring):
At line:1 char:1
+ cmake ..
+ ~~~~~~~~
    + CategoryInfo          : NotSpecified: (CMake Error at ...(ring)::String) [], RemoteException
    + FullyQualifiedErrorId : NativeCommandError

  Unknown CMake command "ring".
""",
        [('Unknown CMake command "ring".', "CMakeLists.txt", 5, None)],
    ),
    "meson": (
        'meson.build:2:0: ERROR: Dependency "zork" not found\n',
        [('Dependency "zork" not found', "meson.build", 2, None)],
    ),
    "configure": (
        "configure: error: in `/src':\nconfigure: error: C compiler cannot create executables\n",
        [("C compiler cannot create executables", None, None, None)],
    ),
    "make": ("Makefile:2: *** missing separator.  Stop.\n", [("missing separator", "Makefile", 2, None)]),
    "ninja": ("ninja: error: build.ninja:1: unknown pool 'x'\n", [("unknown pool 'x'", "build.ninja", 1, None)]),
    "shell": (
        "/bin/sh: 1: zork: not found\nmake: *** [Makefile:2: all] Error 127\n",
        [("zork: not found", None, None, None)],
    ),
    "gtest in ctest": (
        """1/2 Test #1: sums .............................***Failed    0.01 sec
[ RUN      ] Sum.Adds
sum.cpp:2: Failure
Value of: add(1, 1) == 2
[  FAILED  ] Sum.Adds (0 ms)
[  FAILED  ] 1 test, listed below:
2/2 Test #2: off ..............................***Not Run (Disabled)   0.00 sec
The following tests FAILED:
\t  1 - sums (Failed)
Errors while running CTest
""",
        [("Sum.Adds: Value of: add(1, 1) == 2", "sum.cpp", 2, None), ("test sums failed", None, None, None)],
    ),
    "gtest on windows": (
        "[ RUN      ] Sum.Wraps\nsum.cpp(9): error: Value of: wraps()\n[  FAILED  ] Sum.Wraps (0 ms)\n",
        [("Sum.Wraps: Value of: wraps()", "sum.cpp", 9, None)],
    ),
    "boost.test": (
        'sum.cpp(8): error: in "sums/one": check a == b has failed\n',
        [("sums/one: check a == b has failed", "sum.cpp", 8, None)],
    ),
    "glog": (
        "F0501 10:00:00.123456  1234 ring.cc:45] Check failed: full()\n",
        [("Check failed: full()", "ring.cc", 45, None)],
    ),
    "catch2": (
        f"{RULE}\nadds up\n{RULE}\nsum.cpp:1\n....\n\nsum.cpp:2: FAILED:\n  REQUIRE( add(1, 1) == 2 )\n\n",
        [("adds up: REQUIRE( add(1, 1) == 2 )", "sum.cpp", 2, None)],
    ),
    "automake": ("PASS: a\nFAIL: sums\n# PASS:  1\n# FAIL:  1\n", [("test sums failed", None, None, None)]),
    "asan": (
        """==41==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000024 at pc 0x55d0c1 bp 0x7ffc
    #0 0x7f10a2c4 in __interceptor_memcpy ../../libsanitizer/common.inc:827
    #1 0x55d0c1aa in fill(int*) /src/ring.cpp:6
SUMMARY: AddressSanitizer: heap-buffer-overflow /src/ring.cpp:6 in fill(int*)
""",
        [("heap-buffer-overflow in fill", "/src/ring.cpp", 6, "AddressSanitizer")],
    ),
    "ubsan": (
        "ring.c:9:4: runtime error: division by zero\n",
        [("division by zero", "ring.c", 9, "UndefinedBehaviorSanitizer")],
    ),
    "assert": (
        "app: ring.c:8: int main(): Assertion `slots == 7' failed.\nAborted (core dumped)\n",
        [("Assertion 'slots == 7' failed", "ring.c", 8, None)],
    ),
    "exception": (
        "terminate called after throwing an instance of 'std::range_error'\n  what():  ring is full\n",
        [("uncaught std::range_error: ring is full", None, None, None)],
    ),
    "signal": (
        "run.sh: line 3:   412 Segmentation fault      (core dumped) ./app --fast\n",
        [("Segmentation fault: ./app --fast", None, None, "SIGSEGV")],
    ),
    "python": (
        """Traceback (most recent call last):
  File "gen.py", line 9, in <module>
    main()
  File "/src/table.py", line 4, in main
    rows[name]
KeyError: 'ring'
""",
        [("KeyError: 'ring'", "/src/table.py", 4, "KeyError")],
    ),
    "rust": (
        "error[E0425]: cannot find function `spin` in this scope\n --> src/lib.rs:4:5\n"
        "error: could not compile `ring` (lib) due to 1 previous error\n",
        [("cannot find function `spin` in this scope", "src/lib.rs", 4, "E0425")],
    ),
    "unity": (
        "t.c:9:adds:PASS\nt.c:14:sorts:FAIL: Expected 1 Was 2\n\n-----\n2 Tests 1 Failures 0 Ignored \nFAIL\n",
        [("sorts: Expected 1 Was 2", "t.c", 14, None)],
    ),
    "one fault at two addresses": (
        "".join(f"a.c:3:1: runtime error: load of misaligned address 0x7f00000000{n}1\n" for n in "12"),
        [("load of misaligned address 0x7f0000000011", "a.c", 3, "UndefinedBehaviorSanitizer")],
    ),
    "program": ("checking...\nFAIL: ring is not empty\n", [("FAIL: ring is not empty", None, None, None)]),
}
