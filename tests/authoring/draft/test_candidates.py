"""A report gives candidates: for flags, for versions, and for the steps."""

import pytest

from labs.authoring.draft import environment, platform
from labs.authoring.draft.flags import read_flags
from labs.authoring.draft.report import read_report
from labs.authoring.draft.ways import failing_source, ways_of
from labs.authoring.draft.writer import write_draft
from labs.authoring.nearest import gcc_of
from support.reports import files_of, report_of

ERROR = "ring.c:3:1: error: unknown type name 'u24'\n"
RULE = "all: ring.o\n"
CMAKE = "project(ring C)\nadd_library(ring ring.c)\n"


def texts(flags):
    return [(flag.variable, flag.text) for flag in flags]


@pytest.mark.parametrize(
    "comment", ['I get round it with CFLAGS="-std=gnu17".', "It builds once I add -std=gnu17."]
)
def test_flags_after_the_error_are_only_mentioned(comment):
    flags = read_flags(report_of(ERROR + comment))
    assert flags.given == ()
    assert [texts(group) for group in flags.mentioned] == [[("CFLAGS", "-std=gnu17")]]


def test_a_secret_is_in_no_option_and_no_comment():
    secret = "ghp_" + "a1B2c3D4e5" * 4
    text = f"CFLAGS='-O2 -DTOKEN={secret}'\n$ cmake .. -DA=1 -DA_LONG_NAME_FOR_THE_API_TOKEN={secret}\n{ERROR}"
    draft = write_draft(report_of(text))
    assert "-DA=1" in draft.toml and "-O2" in draft.toml
    assert secret[-12:] not in draft.toml + " ".join(draft.differences)


def test_a_format_error_comes_with_the_flag_that_it_needs():
    flags = read_flags(report_of(f"It fails with -Werror=format-security:\n{ERROR}")).given
    assert [flag.text for flag in flags if flag.variable == "CFLAGS"] == ["-Wformat", "-Werror=format-security"]


def test_an_option_stays_or_goes_with_its_value():
    flags = read_flags(report_of(f"CFLAGS='-isystem /home/a/include -include config.h -O2'\n{ERROR}"))
    assert texts(flags.given) == [("CFLAGS", "-include config.h"), ("CFLAGS", "-O2")]
    assert flags.left_out == ("-isystem /home/a/include",)


def test_the_failing_commands_flags_go_where_they_are_needed():
    command = "cc -Wall -Werror=format-security -flto -Werror=odr -Wl,--as-needed -o ring ring.c"
    flags = read_flags(report_of(f"{command}\nring.c:1:1: error: 'a' violates the rule [-Werror=odr]\n"))
    assert {text for name, text in texts(flags.given) if name == "LDFLAGS"} == {
        "-flto",
        "-Werror=odr",
        "-Wl,--as-needed",
    }
    assert not {"-Wall", "-Werror=format-security"} & {flag.text for flag in flags.given}
    assert ("CFLAGS", "-Wall") in texts(flags.compiled_with)


@pytest.mark.parametrize(("source", "version"), [("ring.c", "13.2"), ("ring.cpp", "9.4")])
def test_the_compiler_of_the_errors_language_counts(source, version):
    banners = "c++ (GCC) 9.4.0\ngcc (GCC) 13.2.0\n"
    for text in (banners, "\n".join(reversed(banners.split("\n"))) + "\n"):
        report = report_of(f"{text}{source}:3:1: error: unknown type name 'u24'\n")
        assert [each.value for each in environment.versions(report, "gcc")] == [version]


def test_the_distribution_before_the_error_is_the_reporters():
    report = report_of(f"Make error in Ubuntu 22\n{ERROR}I have Ubuntu 20.04 and gcc 9.4.\n")
    assert [each.value for each in platform.distros(report)] == ["ubuntu:22.04", "ubuntu:20.04"]
    assert environment.is_only_said_later(report, "gcc")


def test_a_title_counts_for_least_and_no_version_is_lost():
    report = report_of(f"Fails with gcc 41\n\nI use gcc 14. gcc 12 works.\n{ERROR}")
    assert [each.value for each in environment.all_versions(report, "gcc")] == ["14", "41", "12"]


@pytest.mark.parametrize(
    ("distro", "series"),
    [("fedora:42", "15"), ("fedora:41", "14"), ("ubuntu:20.04", "9"), ("ubuntu:20.10", "10"), ("arch", None)],
)
def test_a_distribution_says_which_compiler_it_had(distro, series):
    assert gcc_of(distro) == series


@pytest.mark.parametrize(
    ("text", "linker"),
    [("Our linker is LLD 17 now.", "lld"), ("LDFLAGS=-fuse-ld=mold", "mold"), ("It works with lld.", None)],
)
def test_the_linker(text, linker):
    found = environment.linker(report_of(f"{text}\n{ERROR}"))
    assert (found and found.value) == linker


@pytest.mark.parametrize(
    ("text", "files", "first"),
    [
        ("    make -f unix/Makefile generic", {"unix/Makefile": "generic:\n"}, "make -f unix/Makefile generic"),
        ("$ make -C tools", {"Makefile": RULE, "tools/Makefile": RULE}, "cd tools && make"),
        ("make fails since Monday", {"Makefile": RULE}, "make"),
        ("$ make install", {"Makefile": "all:\ninstall:\n"}, "make"),
        ("", {"README": "", "daemon/Makefile": RULE, "daemon/ring.c": ""}, "cd daemon && make"),
        ("$ cmake -S port -B out", {"Makefile": RULE, "port/CMakeLists.txt": CMAKE}, "cmake -S port -B build"),
        (
            "$ cmake ../port -DA=1",
            {"Makefile": RULE, "port/CMakeLists.txt": CMAKE},
            "cmake -S port -B build -DA=1",
        ),
        ("I ran 'make tools' and it's broken", {"Makefile": "all:\ntools:\n"}, "make tools"),
        ("CMake Warning", {"Makefile": RULE, "a/b/CMakeLists.txt": CMAKE}, "cmake -S a/b -B build"),
        (
            './configure --gpu --cflags="-I$CUDA_HOME/include" --prefix=/home/a/b',
            {"configure": ""},
            "bash ./configure --gpu --cflags=-I/usr/local/cuda/include",
        ),
    ],
)
def test_the_likeliest_steps(tmp_path, text, files, first):
    way = ways_of(report_of(f"{text}\n{ERROR}"), files_of(tmp_path, files))[0]
    script = next(iter(way.steps.values()))
    assert script.replace(' -j"$(nproc)"', "") == first


@pytest.mark.parametrize("word", ["$(touch x)", "`touch x`", "a;touch x", "../../etc/x", "-f/etc/x", ">x"])
def test_a_call_brings_only_what_the_source_has(tmp_path, word):
    files = files_of(tmp_path, {"Makefile": RULE})
    ways = ways_of(report_of(f"$ make {word} -C {word} -f {word}\n{ERROR}"), files)
    assert {way.steps["build"] for way in ways} == {'make -j"$(nproc)"'}


def test_an_error_in_a_header_is_traced_to_the_file_that_make_gave_up_on(tmp_path):
    files = files_of(tmp_path, {"Makefile": RULE, "ring.h": "", "tests/Makefile": RULE, "tests/sums.cpp": ""})
    report = report_of("/a/ring.h:3:1: error: unknown type name 'u24'\nmake: *** [sums.o] Error 1\n")
    assert failing_source(report, files) == "tests/sums.cpp"
    assert [way.build.folder for way in ways_of(report, files)] == [".", "tests"]


@pytest.mark.parametrize(
    ("stopped_in", "first"), [("Gcc.mak", "Gcc.mak"), ("rules.mk", "Makefile.alt"), ("Makefile", "Makefile.alt")]
)
def test_a_makefile_with_a_name_of_its_own_comes_before_one_for_something_else(tmp_path, stopped_in, first):
    makefiles = {"Gcc.mak": "include rules.mk\n", "rules.mk": "ring.o:\n", "Makefile.alt": "ring: ring.o\n\tcc\n"}
    files = files_of(tmp_path, {**makefiles, "html/Makefile": "all:\n\t$(CC)\n", "src/ring.c": ""})
    report = report_of(f"src/ring.c:1:1: error: expected ';'\nmake: *** [{stopped_in}:3: ring.o] Error 1\n")
    assert ways_of(report, files)[0].build.file == first


def test_a_script_may_make_configure_ac(tmp_path):
    files = files_of(tmp_path, {"autogen.sh": "", "configure.ac.footer": "LT_INIT\n", "ring.c": ""})
    way = ways_of(report_of("ring.c:1:1: error: expected ';'\n"), files)[0]
    assert "autogen.sh" in way.build.bootstrap and "libtool" in way.project.apt


def test_the_log_counts_for_more_than_a_title_that_quotes_it(tmp_path):
    title = "ring.c: error: unknown type name 'u24'"
    (tmp_path / "report").write_text(f"{title}\n\n# {title}\ncc -flto -c ring.c\n{ERROR}")
    report = read_report(tmp_path / "report")
    assert report.error_line == 5 and {flag.text for flag in read_flags(report).given} == {"-flto"}


def test_of_two_versions_in_prose_the_newer_fails_and_the_older_works():
    report = report_of(f"# It stops\nI tried gcc 13 and gcc 15\n{ERROR}")
    assert environment.all_versions(report, "gcc")[0].value == "15"
    assert environment.said_to_work(report) == {"gcc": "13"}


def test_a_platforms_folder_that_the_report_names_comes_first(tmp_path):
    files = files_of(tmp_path, {"ports/amiga/Makefile": RULE, "ports/unix/Makefile": RULE})
    assert ways_of(report_of(f"(ports/unix)> make\n{ERROR}"), files)[0].build.folder == "ports/unix"


def test_an_error_that_a_sentence_quotes_ends_with_the_quotation(tmp_path):
    (tmp_path / "report").write_text(f"Both stop with `{ERROR.strip()}`. The first also lacks `ring.pc`.\n")
    assert read_report(tmp_path / "report").error.message == "unknown type name 'u24'"
