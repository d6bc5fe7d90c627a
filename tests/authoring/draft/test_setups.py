"""A draft keeps the platform, libraries and flags that the report gives."""

from __future__ import annotations

import io

import pytest

from labs.authoring.draft.report import read_report
from labs.authoring.draft.writer import write_draft
from labs.authoring.nearest import NearestRoot, nearest_root
from labs.buildsystems.files import Files
from labs.model.recipe_file import build_recipe, parse_toml

ERROR = "\n$ make\nring.c:3:1: error: unknown type name 'u24'\n"


def drafted(text, *more):
    draft = write_draft(read_report(io.BytesIO(text.encode())), None, *more)
    return build_recipe(parse_toml(draft.toml, "draft"), "draft"), " ".join(draft.differences)


@pytest.mark.parametrize(
    ("text", "container", "says"),
    [
        ("Fine on amd64, but fails on arm64.", {"arch": "arm64"}, ""),
        ("checking host system type... i686-pc-linux-gnu", {"arch": "i386"}, ""),
        ("It breaks on big-endian machines.", {"arch": "s390x"}, ""),
        ("On ppc64le:", {"arch": "arm64"}, "cannot run ppc64le"),
        ("On x86_64. It works on aarch64.", {"arch": "amd64"}, ""),
        ("On Debian bookworm:", {"distro": "debian:12"}, ""),
        ("gcc-15.1.1-1.fc42", {"distro": "debian:13"}, "in the place of fedora:42"),
        ("ldd (GNU libc) 2.41", {"distro": "debian:13"}, ""),
        ("Since we went from glibc 2.31 to 2.42:", {"distro": "debian:13"}, "glibc 2.42 is 2.41"),
        ("Building in an Alpine container:", {"libc": "musl"}, "alpine"),
        ("On OpenBSD 7.5, with /usr/include/stdio.h:", {"os": "linux"}, "OpenBSD"),
    ],
)
def test_the_platform_is_kept_or_the_change_is_said(text, container, says):
    recipe, differences = drafted(text + ERROR)
    assert {key: getattr(recipe.container, key) for key in container} == container
    assert says in differences if says else not differences


def test_an_old_glibc_is_the_compilers_sysroot():
    assert drafted(f"CentOS 7, gcc 9.3{ERROR}")[0].tools["gcc"].sysroot == "2.17"
    assert nearest_root("rhel:7", None, needs_distro=True) == NearestRoot("debian:11")


@pytest.mark.parametrize(
    ("text", "tools"),
    [
        ("After upgrading from gcc 13 to gcc 14:", {"gcc": "14"}),
        ("GNU ld (GNU Binutils for Debian) 2.44", {"binutils": "2.44"}),
        ("gcc (GCC) 16.0.0 20260101 (experimental)", {"gcc": "16.1"}),
        ("[settings]\ncompiler=clang\ncompiler.cppstd=17\ncompiler.version=16", {"clang": "16"}),
        ("ring@1.0%gcc@11.4.0 ^zlib@1.3.1", {"gcc": "11.4", "zlib": "1.3"}),
        ("OpenSSL 1.1.1 works, but with OpenSSL 3.2.1:", {"openssl": "3.2"}),
        ('-- Found Boost: /usr/include (found version "1.85.0")', {"libboost-devel": "1.85"}),
        ("--   Found libxml-2.0, version 2.13.4", {"libxml2": "2.13"}),
        ("    fmt/11.0.2#5c7438ef4d5d69ab106a41e460ce11f3 - Cache", {"fmt": "11.0"}),
        ("Building wheel for ring, Python 3.12\nSuccessfully installed Cython-3.0.11", {"cython": "3.0"}),
    ],
)
def test_tools_and_libraries(text, tools):
    recipe, _ = drafted(text + ERROR)
    assert {name: recipe.tools[name].version for name in tools} == tools


def test_on_a_named_distribution_libraries_are_its_own():
    recipe, _ = drafted(f"Ubuntu 22.04\n-- Found OpenSSL: /usr/lib/libcrypto.so\n-- Found Threads: TRUE{ERROR}")
    assert (recipe.container.apt, recipe.toolchain["gcc"]) == (("libssl-dev",), "11")


def test_the_library_that_is_missing_stays_missing():
    recipe, _ = drafted("I have zlib 1.3\n$ make\na.c:1:1: fatal error: zlib.h: No such file or directory\n")
    assert "zlib" not in recipe.toolchain


@pytest.mark.parametrize(
    ("text", "env"),
    [
        ("+ CFLAGS='-O2 -specs=/usr/lib/rpm/hardened -flto=auto'", {"CFLAGS": "-O2 -flto=auto"}),
        ("It fails when built with `-std=c++23`.", {"CXXFLAGS": "-std=c++23"}),
        ("It works with -O0.", {}),
        ("export CFLAGS=-O2; make", {"CFLAGS": "-O2"}),
        ("CFLAGS='-O2 -g;reboot'", {"CFLAGS": "-O2"}),
        ("It fails with `-pedantic`;$(reboot)", dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-pedantic")),
        ("gcc -Wall -funsigned-char -c ring.c", dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-funsigned-char")),
    ],
)
def test_flags(text, env):
    assert drafted(text + ERROR)[0].env == env


def test_commands():
    rerun = "cmake -S/b/ring -B/b/out --check-build-system CMakeFiles/Makefile.cmake 0"
    recipe, _ = drafted(
        f"git clone https://example.org/r.git ring\ncmake -S ring/lib -B out -DA=1\n{rerun}{ERROR}"
    )
    assert recipe.steps[0].run == "cmake -S lib -B build -DA=1"
    assert drafted(f"$ make DEBUG=1 CC=/opt/cc{ERROR}".replace("$ make\n", ""))[0].steps[0].run == "make DEBUG=1"
    assert drafted(f"$ bazel test //lib/ring:all{ERROR}")[0].steps[0].run == "bazel build //lib/ring:all"


def test_a_translated_error_is_expected_by_its_name():
    assert drafted("$ make\na.c:3:5: Fehler: »slots« nicht deklariert\n")[0].expect.error == "'slots'"


def test_a_translated_error_without_a_name_is_expected_by_its_option():
    log = "a.c:3:5: Fehler: diese Anweisung könnte durchfallen [-Werror=implicit-fallthrough=]\n"
    assert drafted(log)[0].expect.error == "[-Werror=implicit-fallthrough=]"


def test_a_quoted_line_may_have_a_packaging_tools_prefix():
    text = "It stops:\n\n    ring> ./configure: line 9: syntax error near unexpected token `;;'\n"
    assert "syntax error near unexpected token" in drafted(text)[0].expect.error


def test_a_translated_make_does_not_hide_an_english_error():
    log = "a.c:3:5: error: function definition is not allowed here\nmake: *** [Makefile:2: a] Fehler 1\n"
    assert drafted(log)[0].expect.error == "function definition is not allowed here"


def test_clangs_error_about_a_flag_has_no_place():
    log = "[  8s] error: unknown warning option '-Wlogical-op' [-Werror,-Wunknown-warning-option]\n"
    assert drafted(log)[0].expect.error == "unknown warning option '-Wlogical-op'"


def test_another_programs_options_are_not_flags():
    assert not drafted("It fails if I run autoreconf -fi first.\na.c:1:1: error: expected ';'\n")[0].env


@pytest.mark.parametrize(
    ("quoted", "expected"),
    [
        ("/usr/bin/ld: ring.c:(.text+0x5): undefined reference to `count'", "undefined reference to 'count'"),
        ("ld: a.o:(.bss+0x0): multiple definition of `count'; b.o: first", "multiple definition of 'count'"),
        ("make: *** No rule to make target `made.h', needed by `ring.o'.  Stop.", "made.h', needed by"),
    ],
)
def test_a_backtick_that_opens_a_name_does_not_end_a_quotation(quoted, expected):
    error = drafted(f"It fails with `{quoted}` on Arch, as does `make check`.\n")[0].expect.error
    assert expected in error and "Arch" not in error


def test_an_error_may_be_quoted_in_a_sentence():
    text = "With `gcc 12`, `make` ends with `ld: cannot find -lring`. Any idea?\n"
    assert drafted(text)[0].expect.error == "cannot find -lring"
    assert (
        "buffer overflow"
        in drafted("It ends in `*** buffer overflow detected ***: terminated`.\n")[0].expect.error
    )
    assert drafted("It says `FAILED`, and then `Aborted`.\n")[0].expect is None
    assert (
        drafted("I get\n```\nundefined reference to `pow'\n```\n")[0].expect.error
        == "undefined reference to 'pow'"
    )
    assert drafted("With `gcc 12`, `make test` does not end.\n")[0].expect is None


def test_the_source_gives_the_steps_and_dependencies(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(ring C)\nfind_package(ZLIB REQUIRED)\n")
    recipe, _ = drafted(
        f"Debian 12\ncmake .. -DWIDE=ON{ERROR}", Files(tmp_path, frozenset({"CMakeLists.txt"})), "ring"
    )
    assert (recipe.source.path, recipe.container.apt) == ("ring", ("zlib1g-dev",))
    assert recipe.steps[0].run.endswith("-DWIDE=ON") and "Release" not in recipe.steps[0].run


@pytest.mark.container
def test_a_run_that_passes_says_how_it_differs(lab):
    lab.write("ring/Makefile", "all:\n\t$(CC) -c ring.c\n")
    lab.write("ring/ring.c", "int ring;\n")
    report = "gcc 13 on NetBSD\n$ make\ncc -Wshadow -c ring.c\nring.c:1:1: error: 'ring' shadows\n"
    assert "NetBSD" in lab("draft", "-", "--source", "ring", "-o", "bug.toml", input=report).stderr
    run = lab.json("run", "bug.toml", status=1)
    assert run["verdict"] == "not-reproduced"
    assert [(each["name"], each["theirs"]) for each in run["differences"]] == [
        ("os", "NetBSD"),
        ("flags", "-Wshadow"),
    ]
    assert "--set env.CFLAGS=-Wshadow" in lab("show", run["id"]).stdout


@pytest.mark.container
def test_the_expected_error_is_found_behind_another(lab):
    lab.write("ring/Makefile", "all: a.o b.o\n")
    for name in "ab":
        lab.write(f"ring/{name}.c", f"int f(void) {{ return lost_{name}; }}\n")
    recipe = lab.recipe("make", '[source]\npath = "ring"\n[toolchain]\ngcc = "13"\n[expect]\nerror = "lost_b"')
    assert lab.json("run", recipe)["verdict"] == "reproduced"
    lab.write("ring/b.c", "int b;\n")
    assert lab.json("run", recipe, status=1)["verdict"] == "different-failure"


def test_a_pattern_for_flags_is_no_flag():
    assert not drafted("It fails with my -Werror=* flags.\na.c:1:1: error: expected ';'\n")[0].env


@pytest.mark.parametrize(("given", "expected"), [("", " -O2"), (" -Os", " -Os")])
def test_fortified_code_is_optimised(given, expected):
    recipe = drafted(f"CFLAGS='-D_FORTIFY_SOURCE=3{given}'\na.c:1:1: error: expected ';'\n")[0]
    assert recipe.env["CFLAGS"] == f"-D_FORTIFY_SOURCE=3{expected}"
