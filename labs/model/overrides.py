"""Variants and `--set`, applied to a recipe while it is still plain TOML data."""

from __future__ import annotations

import copy
from typing import Any

import tomli

from labs.model.errors import UsageError, did_you_mean
from labs.model.keys import ANY_TOOL, full_key, is_list, keys_of
from labs.model.recipe import ROOT_KEYS

Data = dict[str, Any]

_SOURCE_KINDS = {
    "path": {"path"},
    "git": {"git", "rev", "submodules"},
    "sha256": {"sha256", "url", "debian", "pypi", "subdir"},
}


def overlay(base: Data, over: Data) -> Data:
    """Tables merge, steps merge by name, and other arrays replace. A tool set to false is dropped."""
    base, over = copy.deepcopy(base), copy.deepcopy(over)
    if isinstance(base.get("source"), dict) and isinstance(over.get("source"), dict):
        _drop_other_kinds(base["source"], over["source"])
    if isinstance(base.get("container"), dict) and isinstance(over.get("container"), dict):
        _drop_other_roots(base["container"], over["container"])
    if isinstance(base.get("toolchain"), dict) and isinstance(over.get("toolchain"), dict):
        _hand_over_compiler(base["toolchain"], over["toolchain"])
        for name, spec in over["toolchain"].items():
            base["toolchain"][name] = _merge_tool(base["toolchain"].get(name), spec)
        del over["toolchain"]
    if _is_table_list(base.get("step")) and _is_table_list(over.get("step")):
        for step in over.pop("step"):
            same = next((old for old in base["step"] if old.get("name") == step.get("name")), None)
            if same is None:
                base["step"].append(step)
            else:
                same.update(step)
    merged = _merge(base, over)
    if isinstance(merged.get("toolchain"), dict):
        merged["toolchain"] = {name: spec for name, spec in merged["toolchain"].items() if spec is not False}
    return merged


def _merge(base: Data, over: Data) -> Data:
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        base[key] = _merge(base[key], value) if both_tables else value
    return base


def _is_table_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _drop_other_kinds(source: Data, over: Data) -> None:
    """A source that becomes another kind, or another archive, forgets where the old one came from."""
    olds = {"sha256" if key == "url" else key for key in source} & _SOURCE_KINDS.keys()
    # A `url` alone is another origin of an archive, or else an archive whose hash the lock will hold.
    for kind in {
        "sha256" if key == "url" and "sha256" not in olds else key for key in over
    } & _SOURCE_KINDS.keys():
        if kind not in olds or (kind == "sha256" and kind in source):
            for old in olds:
                for key in _SOURCE_KINDS[old]:
                    source.pop(key, None)


def _drop_other_roots(container: Data, over: Data) -> None:
    if over.keys() & {"distro", "image", "rootfs"}:
        for key in ROOT_KEYS:
            container.pop(key, None)


def _hand_over_compiler(tools: Data, over: Data) -> None:
    """A compiler that is added becomes $CC, or the run would say nothing of it."""
    for old, new in (("gcc", "clang"), ("clang", "gcc")):
        if old in tools and new not in tools and over.get(new, False) is not False:
            tools["compiler"] = new
    if over.get(str(tools.get("compiler"))) is False:
        del tools["compiler"]


def _merge_tool(old: Any, new: Any) -> Any:
    """A new version or origin replaces the old one, and the tool's options stay."""
    if old is None or new is False or not (isinstance(old, dict) or isinstance(new, dict)):
        return new
    old, new = ({**spec} if isinstance(spec, dict) else {"version": spec} for spec in (old, new))
    origins = {"version", "apt", "recipe"}
    if new.keys() & origins:
        old = {key: value for key, value in old.items() if key not in origins}
    return {**old, **new}


def apply_set(data: Data, assignment: str) -> Data:
    """Apply one `KEY=VALUE`. The value is text; an empty one removes a tool."""
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set {assignment!r} is not KEY=VALUE.", "For example: --set gcc=13")
    table, _, rest = full_key(key.strip()).partition(".")
    if table == "step":
        name, _, step_key = rest.rpartition(".")
        names = [str(step.get("name")) for step in data["step"]] if _is_table_list(data.get("step")) else []
        if name not in names:
            raise UsageError(f"--set {key}: write step.NAME.KEY, with a step's name.", did_you_mean(name, names))
        return overlay(data, {"step": [{"name": name, step_key: text}]})
    if table == "input":
        dest, _, input_key = rest.rpartition(".")
        inputs = copy.deepcopy(data["input"]) if _is_table_list(data.get("input")) else []
        chosen = next((extra for extra in inputs if extra.get("dest") == dest), None)
        if chosen is None:
            raise UsageError(f"--set {key}: write input.DEST.KEY, with an input's `dest`.")
        chosen[input_key] = _as_list(text) if is_list(table, input_key) else text
        return {**data, "input": inputs}
    # A submodule's path may hold dots, so it is the last part whatever it looks like.
    path = [table, *rest.split(".", 1)] if rest else [table]
    value: Any = text
    if len(path) == (3 if table == "toolchain" else 2) and is_list(table, path[-1]):
        value = _as_list(text)
    elif (table == "toolchain" and len(path) == 2 and not text) or (path == ["expect"] and text == "false"):
        value = False
    if path[:2] == ["toolchain", ANY_TOOL] and path[-1] in keys_of(table):
        takers = keys_of(table)[path[-1]].tools
        tools = [name for name in takers if isinstance(data.get(table), dict) and name in data[table]]
        if not tools:
            raise UsageError(f"--set {key} is an option of {' or '.join(takers)}, which the recipe does not have.")
        return overlay(data, {table: {name: {path[-1]: value} for name in tools}})
    for part in reversed(path):
        value = {part: value}
    return overlay(data, value)


def _as_list(text: str) -> Any:
    if not text.startswith("["):
        return [item for item in text.split(",") if item]
    try:
        return tomli.loads(f"value = {text}")["value"]
    except tomli.TOMLDecodeError as error:
        raise UsageError(f"{text!r} is not a TOML array: {error}") from error
