"""Python's package index: which one this machine uses, and the files that it lists."""

from __future__ import annotations

import ast
import functools
import os
import re
import subprocess
import sys
from urllib.parse import urljoin

from msgspec import Struct

from labs.inputs.download import transfer
from labs.model.errors import LabError
from labs.store.context import Context


class IndexFile(Struct, frozen=True):
    name: str
    url: str
    sha256: str | None
    python: str | None = None
    """The versions of Python that it is for."""
    is_yanked: bool = False


def index_url(ctx: Context) -> str:
    """The index in lab's settings, else the one that pip would use on this machine."""
    return (ctx.settings.mirrors.pypi or _configured_index() or default_index()).rstrip("/")


def listed_files(ctx: Context, project: str) -> list[IndexFile]:
    from mousebender import simple

    page = simple.create_project_url(index_url(ctx), project)
    with ctx.store.scratch() as scratch:
        transfer(ctx, page, scratch / "page", f"the index of {project}")
        html = (scratch / "page").read_text(encoding="utf-8", errors="replace")
    return [
        IndexFile(
            file["filename"],
            urljoin(page, file["url"]),
            file["hashes"].get("sha256"),
            file.get("requires-python"),
            bool(file.get("yanked")),
        )
        for file in simple.from_project_details_html(html, project)["files"]
    ]


@functools.cache
def default_index() -> str:
    """The index that pip uses when nothing is configured, as in a container."""
    plain = {"PIP_CONFIG_FILE": os.devnull, "COLUMNS": "500", "NO_COLOR": "1"}
    found = re.search(r"--index-url.*?(https://[^\s)]+)", _pip("--isolated", "download", "--help", **plain), re.S)
    if not found:
        raise LabError("pip does not say which index it uses.", "Set `pypi` under [mirrors] in the settings.")
    return found[1].rstrip("/")


@functools.cache
def _configured_index() -> str | None:
    values = dict(line.partition("=")[::2] for line in _pip("config", "list").splitlines())
    keys = (f"{section}.index-url" for section in (":env:", "download", "install", "global"))
    return next((str(ast.literal_eval(values[key])) for key in keys if key in values), None)


def _pip(*arguments: str, **env: str) -> str:
    # In Python's own folder, so that no `pip.py` of a project's is run in its place.
    return subprocess.run(
        [sys.executable, "-m", "pip", *arguments],
        cwd=sys.prefix,
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        check=False,
    ).stdout
