"""What went into a bundle, and the text for the issue that it is attached to."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from labs.model.snapshot import Snapshot
from labs.model.text import first_lines
from labs.model.units import format_size
from labs.report.markdown import code_block, inline_code
from labs.report.run_markdown import run_markdown
from labs.sharing.bundle import layout
from labs.sharing.bundle.share import Shared
from labs.store.home import Store

_MOST_LISTED = 20


def contents_text(shared: Shared, *, full: bool = False) -> str:
    bundle = shared.bundle
    sources = [name for tree in bundle.trees.values() for name in tree]
    others = bundle.members.keys() - {*sources, *bundle.downloads}
    names = [name for name in bundle.members if name in others] + (sources if full else sources[:_MOST_LISTED])
    rows = [(bundle.members[name].size, name) for name in names]
    if not full and (rest := sources[_MOST_LISTED:]):
        size = sum(bundle.members[name].size for name in rest)
        rows.append((size, f"{len(rest)} more files of source, which --dry-run lists"))
    if tools := bundle.downloads:
        rows.append((sum(member.size for member in tools.values()), f"{layout.DOWNLOADS} ({len(tools)} files)"))
    lines = [f"Besides {layout.MANIFEST}, the record of the run, the bundle holds:"]
    lines += [f"{format_size(size):>10}  {name}" for size, name in rows]
    remarks = {
        "Excluded": shared.excluded if full else first_lines(shared.excluded, _MOST_LISTED),
        "Left out, because it may not be redistributed": shared.withheld,
        "Replaced": shared.replaced,
    }
    return "\n".join(lines + [f"{label}: {', '.join(items)}" for label, items in remarks.items() if items])


def issue_markdown(store: Store, shared: Shared, run: Snapshot, needs: Sequence[str]) -> str:
    """The text for an issue. `run` is read from the bundle, so this says nothing that the bundle does not."""
    name = shared.bundle.path.name
    word = shlex.quote(f"./{name}" if name.startswith("-") else name)
    parts = [run_markdown(store, run, with_id=False)]
    parts += [f"To replay it, with the attached {inline_code(name)}:", code_block(f"lab run {word}", "sh")]
    if needs:
        parts.append(f"lab will ask for `--trust`, because it would: {'; '.join(map(inline_code, needs))}.")
    return "\n\n".join(parts)
