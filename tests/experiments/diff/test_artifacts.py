import gzip
import io
import tarfile
import time
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labs.experiments.diff import archives
from labs.experiments.diff.artifacts import details_of

NOW = int(time.time())


def header(number):
    return b"PE\0\0" + number.to_bytes(4, "little") + bytes(8)


def details(a, b):
    return {detail.text: detail.clue for detail in details_of(io.BytesIO(a), io.BytesIO(b))}


def tar(members, when=0):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), when
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def tgz(members, when=0):
    return gzip.compress(tar(members, when), mtime=0)


def zipped(members, when=0):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members:
            archive.writestr(zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, when)), data)
    return file.getvalue()


def ar(members, when=0):
    """With every name in the table of long ones."""
    table = "".join(f"{name}/\n" for name, _ in members)
    stored = [("//", table.encode()), *((f"/{table.index(name + '/')}", data) for name, data in members)]
    return b"!<arch>\n" + b"".join(
        f"{name:16}{when:<32}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2) for name, data in stored
    )


@pytest.mark.parametrize("pack", [tar, tgz, zipped, ar])
def test_what_changed_in_an_archive(pack):
    members = [("one", b"1"), ("two", b"22")]
    assert details(pack(members), pack(members[::-1])) == {"members in another order": "order"}
    assert details(pack(members), pack(members, 4)) == {"members with another timestamp: one, two": "time"}
    assert list(details(pack(members), pack([("two", b"33"), ("six", b"")]))) == [
        "members added: six",
        "members removed: one",
        "members changed: two",
        "two: line '22' -> '33'",
    ]


def test_members_of_one_name_are_kept_apart():
    assert "members changed: u.o" in details(
        ar([("u.o", b"1"), ("u.o", b"2")]), ar([("u.o", b"3"), ("u.o", b"2")])
    )


@pytest.mark.parametrize(
    ("a", "b", "clue"),
    [
        (b"built 2025-03-01", b"built 2026-04-05", "time"),
        (b"\0\1Mar  1 2025\0", b"\0\1Apr  5 2026\0", "time"),
        (b"stamp=1740000000", b"stamp=1774585980", "time"),
        pytest.param(header(NOW), header(NOW + 3), "time", id="now"),  # every worker must get the same id
        (header(7), header(9), None),
        (b"a.o b.o", b"b.o a.o", "order"),
        (b"a\nb\n", b"b\na\n", "order"),
        (b"jobs=12", b"jobs=21", None),
        (b"(c) 2024, jobs=8", b"(c) 2024, jobs=4", None),
        (b"a\r\n", b"a\n", None),
    ],
)
def test_clues(a, b, clue):
    assert set(details(a, b).values()) - {None} == {clue} - {None}


def test_an_archive_that_unpacks_past_the_limit_is_not_opened(monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 2**20)
    (said,) = details(gzip.compress(bytes(2**21)), gzip.compress(bytes(2**22)))
    assert said.startswith("not opened")


@given(
    st.sampled_from([b"", b"\x7fELF\2\1\1", b"!<arch>\n", b"PK\3\4", b"\x1f\x8b"]),
    st.binary(),
    st.binary(min_size=1),
)
def test_damaged_files_still_get_an_account(magic, body, more):
    assert details(magic + body, magic + body + more)
