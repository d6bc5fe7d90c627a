"""Bisects of real projects against whole, clean builds. Name `gcc` or `commits`, or neither for both."""

import sys
import tarfile

from harness import CONTEXT, LAB, call, in_turn, lab, recipe, report

from labs.inputs.archive import debian_urls
from labs.inputs.download import fetch

# From GCC 15 on, one of its files lacks <cstdint>.
YAML_CPP = """
[source]
sha256 = "dc63708605404e0b963e0ca3a9619d1c8270eda2839603e6fa0384e5e51e5312"
debian = "yaml-cpp_0.7.0+dfsg.orig.tar.xz"
[toolchain]
gcc = "16.2"
cmake = "3.29"
ninja = "*"
"""
BUILD_YAML_CPP = """
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DYAML_CPP_BUILD_TESTS=OFF
cmake --build build
"""

EXIM = {
    "exim4_4.96.orig.tar.xz": "299a56927b2eb3477daafd3c5bda02bc67e5c4e5898a7aeaf2740875278cf1a3",
    "exim4_4.96-15+deb12u10.debian.tar.xz": "06c9e3c699a4171e7765369e87a883861252a70f436675d214ade95ee4435050",
}
# The test pins what ${utf8clean:} did with a surrogate until one of the commits changed it.
EXIM_RECIPE = r"""
[source]
path = "exim-4.96"
[toolchain]
gcc = "11.4"
perl = "*"
pcre2 = "*"
gdbm = "*"
libxcrypt = "*"
[[step]]
name = "build"
run = '''
mkdir -p Local
sed -e 's/^EXIM_USER=.*/EXIM_USER=ref:lab/' -e '/^SUPPORT_DANE/d' src/EDITME > Local/Makefile
printf '%s\n' DISABLE_TLS=yes USE_GDBM=yes DBMLIB=-lgdbm CFLAGS=-O2 'LIBS=-lcrypt -lm -ldl' >> Local/Makefile
printf '%s\n' CONFIGURE_FILE=/src/test.conf CONFIGURE_OWNER=ref:lab SPOOL_DIRECTORY=/tmp >> Local/Makefile
make -j$(nproc)
'''
[[step]]
name = "test"
run = '''
echo 'keep_environment =' > test.conf
cleaned=$(build-*/exim -be '${utf8clean:\xed\xa0\x80}')
if [ "$cleaned" = "?" ]; then echo "FAIL: utf8clean dropped a surrogate"; exit 1; fi
'''
"""


def gcc(folder):
    """The bad end has been run, and the compilers are in the store. The baseline halves the same list."""
    project = recipe(folder, YAML_CPP, BUILD_YAML_CPP)
    listed = lab("versions", "gcc")["versions"]
    versions = listed[listed.index("7.5.0") : listed.index("16.2.0") + 1]
    answers = []

    def halve(passes):
        good, bad = 0, len(versions) - 1
        assert passes(versions[good])
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if passes(versions[middle]) else (good, middle)
        answers.append(versions[bad])

    def builds(version):
        return lab("run", project, "--set", f"gcc={version}", status=None)["status"] == "passed"

    def installs(version):
        lab("run", recipe(folder, f"[toolchain]\ngcc = '{version}'", name="empty.toml"))
        return int(version.split(".")[0]) < 15

    def ours():
        answers.append(lab("bisect", *own, "gcc", "--good", "7.5", "--bad", "16.2")["first_bad"])

    halve(installs)
    own = (project, "--set", f"env.UNIQUE={folder.name}")  # so that no earlier run is reused
    lab("run", *own, status=1)
    report("GCC 7.5 to 16.2 on yaml-cpp, against whole builds", *in_turn(1, ours, lambda: halve(builds)), 1 / 4)
    assert len(set(answers)) == 1, answers


def exim_history(folder):
    """Exim 4.96 and, one commit each, Debian's patches to it. Most are commits of Exim's own repository."""
    source = folder / "exim-4.96"
    for (name, sha256), place in zip(EXIM.items(), (folder, folder / "packaging"), strict=True):
        with tarfile.open(fetch(CONTEXT, sha256, name, lambda name=name: debian_urls(CONTEXT, name))) as archive:
            archive.extractall(place, filter="data")
    git = ("git", "-C", source, "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    patches = folder / "packaging/debian/patches"
    call(*git, "init")
    for name in ("", *(line for line in (patches / "series").read_text().splitlines() if line[:1].isdigit())):
        if name:
            call("patch", "-p1", "--no-backup-if-mismatch", "-i", patches / name, cwd=source)
        call(*git, "add", "--all")
        call(*git, "commit", "--message", name or "4.96")
    return source, git


def commits(folder):
    """The bad end has been run, and the compiler cache is empty. git's probes are whole runs of the recipe."""
    source, git = exim_history(folder)
    project = folder / "exim.toml"
    project.write_text(f"{EXIM_RECIPE}[env]\nUNIQUE = '{folder.name}'\n")
    lab("run", project, status=1)
    answers = []

    def ours():
        answers.append(lab("bisect", project, "source", "--good", "HEAD~64", "--bad", "HEAD")["first_bad"])

    def with_git():
        call(*git, "bisect", "start", "HEAD", "HEAD~64")
        call(*git, "bisect", "run", LAB, "run", project, "--source", source, "--git-bisect")
        answers.append(call(*git, "rev-parse", "refs/bisect/bad").stdout.strip())

    report("64 commits of Exim, against git bisect run", *in_turn(1, ours, with_git), 1 / 2.5)
    assert answers[0] == answers[1], answers


if __name__ == "__main__":
    pairs = {pair.__name__: pair for pair in (gcc, commits)}
    for name in sys.argv[1:] or pairs:
        with CONTEXT.store.scratch() as scratch:
            pairs[name](scratch)
