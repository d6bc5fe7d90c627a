"""A small project with old C, and calls of `lab triage` on it."""

import tomli

from support.git import Repo

MAKEFILE = "ring: ring.c\n\t$(CC) $(CFLAGS) -o $@ ring.c\n"
OLD_C = "int main(void) {\n    return count();\n}\nint count(void) { return 0; }\n"
IMPLICIT = "ring.c:2:12: error: implicit declaration of function 'count' [-Wimplicit-function-declaration]\n"


def project(lab, files):
    for name, text in files.items():
        lab.write(f"ring/{name}", text)


def triage(lab, report, *more, status=0):
    lab.write("report.txt", report)
    return lab.json("triage", "report.txt", "--source", "ring", *more, status=status)


def recipe(lab):
    return tomli.loads((lab.folder / "bug.toml").read_text())


def released(lab, unique):
    """The project as a repository, whose one commit has the failure and the tag v1.0."""
    repo = Repo(lab.folder / "ring")
    repo.commit({"Makefile": MAKEFILE, "ring.c": OLD_C, "README": unique})
    repo("tag", "v1.0")
    return repo
