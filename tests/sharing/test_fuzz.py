"""Seeded fuzzing: whatever the bytes, a bundle is refused with a message, or can be shown and planned."""

import os
import random

import pytest

from labs.api.results.run import RunResult
from labs.experiments.diff.runs import diff_runs
from labs.inputs.sources import work_tree_entries
from labs.model.errors import LabError, UsageError
from labs.report.diff import diff_text
from labs.report.run import run_text
from labs.report.run_markdown import run_markdown
from labs.sharing.bundle.reader import read_bundle
from labs.sharing.bundle.replay import replay_job, sender_run
from labs.store import trees

ODD_VALUES = [
    *(
        None,
        True,
        -1,
        0,
        2**63,
        10**400,
        1e308,
        -0.5,
        "",
        " ",
        ".",
        "..",
        "/",
        "../x",
        "a\0b",
        "\ud800",
        "é" * 300,
    ),
    *("a" * 64, "source", "logs/01-build.log", "recipe.toml", "link", "folder", "passed", "timeout", "²"),
    *([], {}, [[]], [None], {"": ""}, {"": "logs"}, {"memory": "9" * 5000}),
]
ODD_LINES = [
    *(b"", b"[source]", b"[[step]]", b"[[input]]", b"[expect]", b"[container]", b"[variant]", b"[matrix]"),
    *(b"format = 9", b'path = "/"', b'dest = "."', b'subdir = "a"', b"gpu = true", b"\xff", b"a = " + b"[" * 2000),
    *(b'error = "("', b'timeout = "1e999s"', b'memory = "' + b"9" * 400 + b'G"', b"a = " + b"9" * 5000),
    *(b'rev = "x"', b"patches = []", b'git = "https://["', b"a = 1979-05-27", b'run = "x"', b'rootfs = "a"'),
]


def flip_bytes(forged, chance):
    data = bytearray(forged.save().read_bytes())
    directory = data.index(b"PK\x01\x02")
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(chance.choice([0, directory, len(data) - 22]), len(data))
        data[at : at + chance.choice([1, 1, 1, 4])] = chance.choice([b"\xff" * 4, b"\0", chance.randbytes(1), b""])
    forged.path.write_bytes(data)


def change_manifest(forged, chance):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    holder, key = chance.choice(list(places(forged.manifest)))
    action = chance.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.3 and isinstance(holder, dict):
        holder[str(chance.choice(ODD_VALUES))] = holder.pop(key)
    else:
        holder[key] = chance.choice(ODD_VALUES)
    forged.save()


def change_text(forged, chance):
    name = chance.choice(["recipe.toml", "recipe.toml", "recipe.lock"])
    lines = forged.files[name].splitlines()
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(min(len(lines), 30))
        lines[at : at + chance.randint(0, 1)] = [chance.choice([*ODD_LINES, *lines[:20]])]
    forged.put(name, b"\n".join(lines)).save()


def add_member(forged, chance):
    parts = ["source", "a", "link.c", "main.c", "empty", "..", ".", "", "%00", "%2f", "%", "\\", "é", "logs"]
    name = "source/" + "/".join(chance.choices(parts, k=chance.randint(1, 3)))
    kind = chance.choice(["file", "link", "folder"])
    forged.put(name, chance.choice([b"", b"..", b"/", b"a\0"]), kind=kind).save()


def survives(ctx, path):
    try:
        bundle = read_bundle(path)
    except UsageError:
        return False
    run = sender_run(ctx.store, bundle)
    assert (
        RunResult(ctx.store, run).to_json()
        and run_text(ctx.store, run, full=True)
        and run_markdown(ctx.store, run)
    )
    assert diff_text(diff_runs(ctx.store, run, run))
    try:
        job = replay_job(ctx, bundle)
    except LabError:  # it needs consent, or its patch no longer applies
        return True
    with ctx.store.scratch() as scratch:
        (scratch / "src").mkdir()
        trees.materialise(ctx.store, work_tree_entries(ctx.store, job.stored), scratch / "src")
        assert os.listdir(scratch) == ["src"]
    return True


@pytest.mark.parametrize("mutate", [flip_bytes, change_manifest, change_text, add_member])
@pytest.mark.parametrize("rounds", [120, pytest.param(2000, marks=pytest.mark.slow)])
def test_fuzz(forge, ctx, mutate, rounds):
    opened = 0
    for seed in range(rounds):
        forged = forge()
        mutate(forged, random.Random(seed))
        try:
            opened += survives(ctx, forged.path)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert 0 < opened < rounds
