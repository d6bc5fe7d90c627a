"""Writing out the scripts and links of a plan."""

from __future__ import annotations

from pathlib import Path

from labs.model.plan import Plan
from labs.store.folders import remove_tree


def write_files(plan: Plan, root: Path) -> None:
    """Readable by anyone, whatever the umask: the container's user need not be the host's."""
    remove_tree(root)  # those of an earlier session on the same work tree
    folders = {root, *(root / parent for name in (*plan.files, *plan.links) for parent in Path(name).parents)}
    for folder in sorted(folders):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    for name, text in plan.files.items():
        (root / name).write_bytes(text.encode())
        (root / name).chmod(0o755)
    for name, target in plan.links.items():
        (root / name).symlink_to(target)


def move_into(tree: Path, folder: Path) -> None:
    """Add what is in `tree` to a folder that a step is reading. Each thing appears whole, in order of name."""
    for path in sorted(tree.iterdir()):
        if (folder / path.name).is_dir():
            move_into(path, folder / path.name)
        else:
            path.replace(folder / path.name)
