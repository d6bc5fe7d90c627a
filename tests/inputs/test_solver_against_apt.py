"""lab's choice of Debian packages, beside the one that apt makes from the same index."""

import subprocess

import pytest

from labs.inputs.distro_archive import DistroArchive
from labs.model.distros import DISTROS
from support.needs import need

pytestmark = pytest.mark.container

REQUESTS = [
    "g++ make autoconf automake libtool gettext meson pkgconf libglib2.0-dev libcurl4-openssl-dev",
    "libopenmpi-dev liblapack-dev libboost-dev python3-dev libsdl2-dev qtbase5-dev",
]


def test_the_same_packages_are_chosen(warm, tmp_path):
    index = DistroArchive(warm, DISTROS["debian:12"]).index()
    with (tmp_path / "Packages").open("w") as file:
        for one in (package for name in index.names() for package in index.versions(name)):
            fields = {
                "Package": one.name,
                "Version": one.version,
                "Architecture": "amd64",
                "Multi-Arch": "allowed",  # so that python3:any is python3
                "Priority": one.priority,
                "Depends": one.depends,
                "Provides": one.provides,
                "Conflicts": one.conflicts,
                "Filename": one.file,
                "Size": one.size,
            }
            print(*(f"{key}: {value}" for key, value in fields.items() if value), "", sep="\n", file=file)
    (tmp_path / "status").touch()
    (tmp_path / "empty").mkdir()
    settings = {
        "Dir::Etc": tmp_path / "empty",
        "Dir::State": tmp_path / "empty",
        "Dir::State::status": tmp_path / "status",
        "Dir::Cache": tmp_path,
        "Dir::Cache::pkgcache": tmp_path / "cache",
        "APT::Architecture": "amd64",
    }
    apt = [need("apt-get"), *(f"-o{key}={value}" for key, value in settings.items())]
    apt += ["--with-source", tmp_path / "Packages", "--simulate", "--no-install-recommends", "install"]
    differences = {}
    for request in REQUESTS:
        names = [*index.essential(), "mawk", "usr-is-merged", *request.split()]
        lines = subprocess.run([*apt, *names], capture_output=True, text=True, check=True).stdout.splitlines()
        theirs = {(words[1], words[2].lstrip("(")) for words in map(str.split, lines) if words[:1] == ["Inst"]}
        assert len(theirs) > len(names)
        if unlike := theirs ^ {(one.name, one.version) for one in index.solve(names)}:
            differences[request] = {
                name: "apt" if (name, version) in theirs else "lab" for name, version in unlike
            }
    assert not differences
