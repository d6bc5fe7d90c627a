"""Patches, applied to a tree as `git apply` does."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

from labs.inputs.git import GitError, git
from labs.model.errors import LabError
from labs.model.snapshot import StoredFile
from labs.store import cache, objects, trees
from labs.store.context import Context
from labs.store.home import digest


def patched(ctx: Context, base: str, patches: Sequence[StoredFile]) -> str:
    if not patches:
        return base
    key = digest(base, [patch.sha256 for patch in patches])
    tree = cache.get(ctx.store, "patched", key, str)
    if tree and trees.is_whole(ctx.store, tree):
        return tree
    with ctx.store.scratch() as scratch:
        root = scratch / "tree"
        root.mkdir()
        trees.materialise(ctx.store, trees.load_tree(ctx.store, base), root)
        for patch in patches:
            _apply(ctx, root, patch)
        tree = trees.save_tree(ctx.store, trees.ingest(ctx.store, root, trees.walk(root)))
    cache.put(ctx.store, "patched", key, tree)
    return tree


def _apply(ctx: Context, root: Path, patch: StoredFile) -> None:
    text = objects.read_object(ctx.store, patch.sha256).removeprefix(codecs.BOM_UTF8)
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise LabError(
            f"The patch {patch.path} is UTF-16.", "Write it with `git diff --output=FILE`, not with `>`."
        )
    # A patch that went through Windows or a web page has CRLF on its own header lines too, and may have
    # lost its last newline. One with CRLF only in its hunks is for files that have it.
    if text.count(b"\r\n") == text.count(b"\n"):
        text = text.replace(b"\r\n", b"\n")
    file = root.with_name("patch")
    file.write_bytes(text if text.endswith(b"\n") else text + b"\n")
    try:
        # With no --git-dir, a source that looks like a repository would have its own filters run on the host.
        git(
            ctx,
            root,
            f"--git-dir={os.devnull}",
            "-c",
            "core.autocrlf=false",
            "apply",
            "--whitespace=nowarn",
            str(file),
        )
    except GitError as error:
        raise LabError(f"The patch {patch.path} does not apply: {error.complaint}") from error
