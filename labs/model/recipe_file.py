"""Reading a recipe's text, with messages that name the key at fault."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomli
from msgspec.structs import replace

from labs.model.errors import UsageError, did_you_mean
from labs.model.keys import keys_of
from labs.model.overrides import Data, apply_set, overlay
from labs.model.recipe import RECIPE_FORMAT, Recipe
from labs.model.text import ODD_SPACE

MAX_TOML_BYTES = 16 * 2**20
_FROM_PASTING = (
    (r"^\s*(```|~~~)", "That is a Markdown code fence. Keep only the lines between the two fences."),
    (r"^\s*>", "The > is from a quoted message. Remove it from the start of each line."),
    ("[“”‘’]", "That line has curly quotes, as a web page makes them. TOML takes straight quotes."),
    (r"&(quot|amp|lt|gt|nbsp|#\d+);", "That line has HTML entities. Copy the page's text, not its source."),
    (ODD_SPACE, "That line has a no-break or invisible space, as web pages do. TOML takes plain spaces."),
)


def read_text(path: Path) -> str:
    """The text of a TOML file."""
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise UsageError(f"{path} is larger than the limit of 16 MiB for a TOML file.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8, which TOML requires.", "Save it again as UTF-8.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def parse_toml(text: str, label: str) -> Data:
    try:
        # Decimals stay text, or `cmake = 3.20` would ask for 3.2.
        return tomli.loads(text, parse_float=str)
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+)", str(error))
        line = "".join(text.split("\n")[int(place[1]) - 1 :][:1]) if place else ""
        causes = (advice for sign, advice in _FROM_PASTING if re.search(sign, line))
        fix = "\n".join([f"  {line.strip()[:200]}", *causes]) if line.strip() else next(causes, "")
        raise UsageError(f"{label} is not valid TOML: {error}", fix) from error


def check_format(data: Data, newest: int, label: str) -> None:
    found = data.get("format", 1)
    if not isinstance(found, int) or found < 1:
        raise UsageError(f"{label}: `format` must be a whole number, such as {newest}.")
    if found > newest:
        raise UsageError(f"{label} has format {found}, and this lab reads up to {newest}.", "Upgrade lab.")


def build_recipe(data: Data, label: str, variant: str | None = None, sets: Sequence[str] = ()) -> Recipe:
    """Apply the variant, then each `KEY=VALUE`, and validate what results."""
    check_format(data, RECIPE_FORMAT, label)
    variants = variants_of(data, label)
    if variant is not None:
        if variant not in variants:
            raise UsageError(f"{label} has no variant {variant!r}.", did_you_mean(variant, variants))
        data = overlay(data, variants[variant])
    for assignment in sets:
        data = apply_set(data, assignment)
    try:
        return msgspec.convert(_tidy(data), Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise _explained(error, label) from error
    except UsageError as error:
        raise UsageError(f"{label}: {error.cause}", error.fix) from error


def variants_of(data: Data, label: str) -> dict[str, Data]:
    variants = data.get("variant", {})
    if not isinstance(variants, dict) or not all(isinstance(table, dict) for table in variants.values()):
        raise UsageError(f"{label}: write each variant as a table, [variant.NAME].")
    return variants


def recipe_data(recipe: Recipe) -> Data:
    """The plain data from which `build_recipe` gives this recipe back."""
    data: Data = msgspec.json.decode(msgspec.json.encode(recipe))
    for source in (data.get("source", {}), *data.get("input", ())):
        for origin in source.pop("origins", ()):
            source[origin] = source.pop(origin)
    return data


def without_defaults(value: Any) -> Any:
    """A table as plain data, less the values that equal their defaults, even where they were written out."""
    if isinstance(value, msgspec.Struct):
        fields = zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
        defaults = _defaults(type(value))
        return {name: without_defaults(item) for name, item in fields if item != defaults[name]}
    if isinstance(value, dict):
        return {key: without_defaults(item) for key, item in value.items()}
    return [*map(without_defaults, value)] if isinstance(value, tuple) else value


@functools.cache
def _defaults(table: type[msgspec.Struct]) -> Data:
    return {
        field.encode_name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(table)
    }


def recipe_meaning(recipe: Recipe) -> object:
    """Plain data that is equal for recipes that run alike, however they are spelt. It leaves out the sources."""
    steps = [
        (
            without_defaults(replace(step, timeout=None, shell=None)),
            step.timeout_seconds,
            step.shell == "powershell",
        )
        for step in recipe.steps
    ]
    container = replace(recipe.container, memory=None)
    rest = replace(
        recipe, name=None, description="", report=None, source=None, inputs=(), toolchain={}, container=container
    )
    data = {
        **without_defaults(replace(rest, reporter={})),
        "step": steps,
        "toolchain": without_defaults(recipe.tools),
    }
    return data, recipe.compiler, recipe.container.memory_bytes


def recipe_toml(data: Data) -> str:
    """`recipe_data` as the text of a file."""
    import tomli_w

    tools = data.get("toolchain", {})
    if any(isinstance(spec, dict) for spec in tools.values()):
        # TOML has tables after plain values, and the order of the tools decides which is the compiler.
        plain = {
            name: {"version": spec} for name, spec in tools.items() if isinstance(spec, str) and name != "compiler"
        }
        data = {**data, "toolchain": tools | plain}
    # A multi-line string would lose its carriage returns.
    return tomli_w.dumps(data, multiline_strings=b"\\r" not in msgspec.json.encode(data))


def _tidy(data: Data) -> Data:
    """Accept the spellings that have one meaning: numbers for text, unnamed steps, upper-case hashes."""
    data = {key: value for key, value in data.items() if key not in ("variant", "matrix")}
    if data.get("expect") is False:
        del data["expect"]
    for table in ("toolchain", "env"):
        if isinstance(data.get(table), dict):
            data[table] = {key: _numbers_as_text(value) for key, value in data[table].items()}
    if isinstance(data.get("step"), list):
        data["step"] = [
            {"name": f"step-{number}", **step} if isinstance(step, dict) else step
            for number, step in enumerate(data["step"], 1)
        ]
    if "source" in data:
        data["source"] = _tidy_source(data["source"])
    if isinstance(data.get("input"), list):
        data["input"] = [_tidy_source(extra) for extra in data["input"]]
    return data


def _numbers_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers_as_text(item) for key, item in value.items()}
    return str(value) if type(value) is int else value


def _tidy_source(source: Any) -> Any:
    if not isinstance(source, dict) or not isinstance(source.get("sha256"), str):
        return source
    origins = [key for key in source if key in ("url", "debian", "pypi")]
    return {**source, "sha256": source["sha256"].lower(), "origins": origins}


def _explained(error: msgspec.ValidationError, label: str) -> UsageError:
    problem, _, place = str(error).partition(" - at ")
    place = re.sub(r"`key` in |[`$]|\[\.\.\.\]", "", place).lstrip(".")
    place = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", place)
    keys = re.findall(r"[a-z_][a-z_0-9]*", place) or [""]
    where = f"{label}, at {place}" if place else label
    if unknown := re.search(r"unknown field `(.*)`", problem):
        known = [*keys_of(keys[0]), *([] if place else ["variant", "matrix"])]
        return UsageError(f"{where}: unknown key {unknown[1]!r}.", did_you_mean(unknown[1], known))
    if problem.endswith("field `step`") or (place == "step" and "array" in problem):
        return UsageError(f"{label} has no steps.", 'Add one: [[step]], with two brackets, then run = "make".')
    if "matching regex" in problem:
        key = keys_of(keys[0]).get(keys[-1]) if keys[1:] else keys_of().get(keys[0])
        return UsageError(
            f"{where}: expected {' and '.join(key.forms if key else ()) or 'plain text that is not empty'}."
        )
    words = {
        "Object": "A table is",
        "`object`": "a table",
        "`str`": "text in quotes",
        "field": "key",
        " | null": "",
    }
    for term, word in reversed(words.items()):
        problem = problem.replace(term, word)
    return UsageError(f"{where}: {problem}" + ("" if problem.endswith((".", "?")) else "."))
