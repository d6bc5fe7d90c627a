"""A step that asked for a download and then failed: whether the one caused the other."""

import pytest
from msgspec.structs import replace

from labs.diagnostics.downloads import stopped_at_download, unreachable_urls
from labs.diagnostics.signature import signature_of

URL = "https://example.invalid/ring-1.2.tar.gz"
CURL = "curl: (6) Could not resolve host: example.invalid\n"
MAKE = "make: *** [Makefile:2: all] Error 1\n"


@pytest.mark.parametrize(
    ("command", "exit_code", "log", "stopped"),
    [
        ("./fetch.sh", 6, CURL, True),
        (f"wget -q {URL}", 4, "", True),
        (f"curl -s {URL} | tar xz", 2, "gzip: stdin: unexpected end of file\n", True),
        ("make", 2, CURL + MAKE, True),
        ("./fetch.sh", 1, CURL + "Download failed, giving up\n", True),
        ("make", 2, CURL + "a.c:1:10: fatal error: ring/ring.h: No such file or directory\n" + MAKE, True),
        ("cmake .", 1, "CMake Error at get.cmake:1 (message):\n  Each download failed!\n", True),
        ("./test", 1, CURL + "skipping the download\nFAIL: the sum is 3\n", False),
        ("./test", 1, CURL + "download failed, skipping\n", False),
        ("./test", 1, CURL, False),
        ("./test", 1, "", False),
        (f"curl {URL} || true; ./test", 1, CURL + "wrong sum\n", False),
        ("make", 2, CURL + "a.c:1:10: fatal error: own.h: No such file or directory\n" + MAKE, False),
        ("make", 2, CURL + "a.c:1:1: error: 'ring_size' undeclared\n" + MAKE, False),
        ("make", 2, CURL + "FAIL: the ring is full\n" + MAKE, False),
        ("ctest", 8, CURL + "1/1 Test #1: sums ...***Failed 0.1 sec\n", False),
    ],
)
def test_whether_the_download_stopped_the_step(command, exit_code, log, stopped):
    failure = replace(signature_of("main", "failed", exit_code, log.encode()), command=command)
    assert stopped_at_download(failure, log.encode(), [URL]) == stopped


def test_a_url_beside_an_unknown_host_is_named():
    assert unreachable_urls(f"see https://other.invalid/a\n\nGetting {URL}\n{CURL}".encode()) == [URL]
