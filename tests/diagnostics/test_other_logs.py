"""Logs from package builds, other languages and CI archives."""

from __future__ import annotations

import gzip
import io
import lzma
import zipfile

import pytest
from diagnostics.samples import errors_in, read

from labs import Lab
from labs.diagnostics import log_file
from labs.model.errors import UsageError

STOP = "make: *** [Makefile:7: all] Error 1\n"
ONLY_ERROR = {
    "checking for zork... ./configure: line 9: syntax error near unexpected token `Z,'\n"
    "./configure: line 9: `PKG_CHECK_MODULES(Z, zork)'\nmore\n": "syntax error near",
    "checking for ZORK... configure: error: Package requirements (zork) were not met:\n\n"
    "No package 'zork' found\n": ("were not met: No package 'zork'"),
    f"/usr/bin/install: cannot stat 'zork.1': No such file or directory\n{STOP}": "zork.1",
    f"2 out of 3 hunks FAILED -- saving rejects to file zork.c.rej\n{STOP}": "zork.c.rej",
    f"sed: -e expression #1, char 4: unterminated `s' command\n{STOP}": "unterminated",
    f"mv: Aufruf von stat für 'a' nicht möglich\n{STOP}": "Aufruf von stat",
    "rm: cannot remove 'x': No such file\ncc -c a.c\na.c:1:1: error: 'y' undeclared\n": "undeclared",
    f"Can't locate Zork.pm in @INC (@INC contains: /a)\nBEGIN failed--aborted\n{STOP}": "Zork.pm",
    "Package zork was not found in the pkg-config search path.\nPerhaps you should\nto the variable\n"
    f"Package 'zork', required by 'virtual:world', not found\n{STOP}": "required by",
    "libz.a: error adding symbols: archive has no index\ncollect2: error: ld returned 1 exit status\n": "no index",
    "/usr/bin/ld: a.o: in Funktion »main«:\na.c:(.text+0x5): Nicht definierter Verweis auf »f«\n"
    "collect2: Fehler: ld gab 1 als Ende-Status zurück\nmake: *** [Makefile:2: a] Fehler 1\n": "Verweis auf 'f'",
    "a.c:1:1: attention: inutile\na.c:3:5: erreur fatale: « z.h » manque\nmake: *** [Makefile:2 : a.o] Erreur 1": (
        "'z.h' manque"
    ),
    "a.c:3:5: ошибка: «ring» не описан\nmake: *** Ожидание завершения заданий…\n": "'ring' не описан",
    "a.c:3:5: エラー: ‘ring’ が宣言されていません\n": "'ring'",
    "make: zorkc: Aucun fichier ou dossier de ce type\nmake: *** [Makefile:4 : a] Erreur 127\n": "zorkc: Aucun",
    "process_begin: CreateProcess(NULL, uname -s, ...) failed.\nprocess_begin: CreateProcess(NULL, cc a.c, ...) "
    "failed.\nmake (e=2): Datei fehlt.\nmingw32-make: *** [a] Error 2\n": "cc: not found",
    "Makefile:1: rules.mk: No such file or directory\n": "rules.mk",
    "error: Failed build dependencies:\n\tzork-devel is needed by ring-1.0\n": "zork-devel",
    "ERROR: /w/BUILD:3:10: Compiling a.cc failed: (Exit 1): gcc failed\na.cc:1:1: error: 'y' undeclared\n"
    "Target //:a failed to build\nERROR: Build did NOT complete successfully\n": "undeclared",
    "FAIL: ring is full\ndh_auto_test: error: make check returned exit code 2\n"
    "dpkg-buildpackage: error: debian/rules binary subprocess returned exit status 2\n": "ring is full",
    "==> Error: ProcessError: Command exited with status 2:\n     8     cc -c a.c\n"
    "  >> 9     a.c:1:1: error: 'y' undeclared\n  >> 10    make: *** [a.o] Error 1\n": "undeclared",
    "npm ERR! ../a.cc:1:1: error: 'y' undeclared\nnpm ERR! gyp ERR! build error\n": "undeclared",
}


@pytest.mark.parametrize("log", ONLY_ERROR, ids=range(len(ONLY_ERROR)))
def test_the_cause_is_the_only_error(log):
    ((message, *_),) = errors_in(log)
    assert ONLY_ERROR[log] in message


def test_pkg_config_comes_before_the_header_that_it_would_have_found():
    log = f"No package 'zork' found\ncc -c a.c\na.c:1:1: fatal error: zork.h: No such file or directory\n{STOP}"
    assert [error[0][:10] for error in errors_in(log)] == ["No package", "zork.h: No"]


def test_a_link_that_lost_its_escapes_is_dropped():
    link = "8;;https://example.org/Warnings.html#index-Wunused-value-Werror=unused-value8;;"
    assert errors_in(f"a.c:1:1: error: 'x' is idle [{link}]") == [("'x' is idle", "a.c", 1, "-Wunused-value")]


def test_each_failed_automake_test_is_one_error():
    details = "".join(f"FAIL: {n}\n{'=' * 7}\n\nFAIL {n} (exit status: 1)\n\n" for n in "ab")
    findings = read(f"FAIL: a\nPASS: c\nFAIL: b\n# FAIL:  2\n{details}{STOP}")
    assert [error.message for error in findings.errors] == ["test a failed", "test b failed"]


@pytest.mark.parametrize(
    ("message", "encoding"),
    [
        ("'ring': 未声明的标识符", "gbk"),
        ("'ring': 定義されていない識別子です。", "cp932"),
        ("ring: необъявленный идентификатор", "cp866"),
        ("'ring' : identificateur non déclaré", "cp1252"),
        ("'ring': undeclared identifier", "utf-16-be"),
    ],
)
def test_code_pages(message, encoding):
    assert errors_in(f"a.cpp(3): error C2065: {message}\r\n".encode(encoding))[0][0] == message


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in {"0_linux.txt": data, "linux/2_Build.txt": data}.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zipped])
def test_packed_logs(pack, tmp_path, monkeypatch):
    lab, packed = Lab(home=tmp_path / "home"), pack(b"a.c:1:1: error: 'y' undeclared\n")
    (tmp_path / "logs.zip").write_bytes(packed)
    for log in (tmp_path / "logs.zip", io.BytesIO(packed)):
        assert [(error.message, error.count) for error in lab.explain(log).errors] == [("'y' undeclared", 1)]
    with pytest.raises(UsageError, match="Cannot read"):
        lab.explain(io.BytesIO(packed[:20]))
    monkeypatch.setattr(log_file, "LARGEST_UNPACKED", 10)
    with pytest.raises(UsageError, match="limit"):
        lab.explain(io.BytesIO(packed))


def test_an_endless_pipe_is_refused_at_the_limit():
    class Endless:
        given = 0

        def read(self, size):
            self.given += size
            return b"x" * size

    with pytest.raises(UsageError, match="limit of 4"), log_file.plain_log(pipe := Endless(), 4 * 2**20):
        pass
    assert pipe.given <= 5 * 2**20
