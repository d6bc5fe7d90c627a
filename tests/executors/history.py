"""Something to bisect."""

from support.git import Repo


def history(lab, count, first_bad):
    """A recipe, and the commits of its source. It is new each time, so that no earlier result answers."""
    repo = Repo(lab.folder / "project")
    builds = ["true" if n < first_bad else "echo 'main.c:1:1: error: broken'; exit 1" for n in range(count)]
    commits = [repo.commit({"build.sh": f"# {lab.folder} {n}\n{build}\n"}) for n, build in enumerate(builds)]
    return lab.recipe("bash build.sh", "source = {git = 'project', rev = 'main'}"), commits
