"""The options that commands share, and the `Lab` that they make of them."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Annotated, TypeVar, cast

import typer

from labs import Lab
from labs.cli.progress import Reporter
from labs.model.errors import Cancelled

T = TypeVar("T")


def _recipes(incomplete: str) -> list[str]:
    folder, slash, _ = incomplete.rpartition("/")
    here = Path(folder + slash or ".")
    found = [f"{path.name}/" if path.is_dir() else path.name for path in here.glob("[!.]*")]
    files = [folder + slash + name for name in found if name.endswith(("/", ".toml", ".lab"))]
    return [
        name
        for name in (*(recipe.name for recipe in Lab().recipes().recipes), *files)
        if name.startswith(incomplete)
    ]


def _runs(incomplete: str) -> list[str]:
    ids = [run.id for run in Lab().runs(limit=50).runs]
    return [name for name in ("last", *ids) if name.startswith(incomplete)]


RecipeArgument = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A file, a bundled name, or NAME:variant.", autocompletion=_recipes)
]
RunArgument = Annotated[
    str, typer.Argument(help="A run's id, a unique prefix of one, or `last`.", autocompletion=_runs)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown to paste into an issue.")]
Html = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Also write a self-contained page.")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe: gcc=13, source.rev=v2, env.CFLAGS=-O2."),
]
SourceFolder = Annotated[Path | None, typer.Option("--source", metavar="DIR", help="Build this folder instead.")]
EngineName = Annotated[
    str | None,
    typer.Option(
        "--engine",
        envvar="LAB_ENGINE",
        show_envvar=False,
        metavar="NAME",
        help="auto, sandbox, docker or wine.",
        autocompletion=lambda: ["auto", "sandbox", "docker", "wine"],
    ),
]
HostName = Annotated[
    str | None,
    typer.Option(
        "--host", metavar="HOST", help="A Docker daemon: ssh://, tcp://, a context, or a name in the settings."
    ),
]
Until = Annotated[str | None, typer.Option("--until", metavar="STEP", help="Stop after this step.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use only what the store holds.")]
Locked = Annotated[bool, typer.Option("--locked", help="Refuse to resolve anything that the lock lacks.")]
Gpus = Annotated[
    str, typer.Option("--gpus", metavar="LIST", help="The GPUs for gpu steps: all, or indices or UUIDs as in 0,2.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="How many runs at once.")]
ExecutorName = Annotated[
    str | None,
    typer.Option("--executor", metavar="NAME", help="local, hosts (the Docker hosts in the settings) or slurm."),
]
AllowPaths = Annotated[
    list[Path] | None,
    typer.Option("--allow-path", metavar="PATH", help="Let the recipe read this, outside its own folder."),
]
Licences = Annotated[
    list[str] | None,
    typer.Option("--accept-licence", "--accept-license", metavar="NAME", help="Accept a vendor's licence, once."),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let this bundle have a GPU, an image build or an unusual origin.")
]


@contextlib.contextmanager
def open_lab(
    reporter: Reporter | None = None,
    *,
    engine: EngineName = None,
    host: HostName = None,
    gpus: Gpus = "all",
    offline: Offline = False,
    locked: Locked = False,
    allow_paths: AllowPaths = None,
    licences: Licences = None,
    trust: Trust = False,
) -> Iterator[Lab]:
    """A `Lab` with the shared options, which shows its progress until the block ends."""
    with contextlib.closing(reporter or Reporter()) as observer:
        yield Lab(
            observer=observer,
            engine=engine,
            host=host,
            gpus=() if gpus == "all" else [name.strip() for name in gpus.split(",")],
            offline=offline,
            locked=locked,
            allow_paths=allow_paths or (),
            accept_licences=licences or (),
            trust=trust,
        )


def shared_options(*, without: Collection[str] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `open_lab`, which it receives as `**shared`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command, eval_str=True).parameters.values())[:-1]
        shared = list(inspect.signature(open_lab).parameters.values())[1:]
        added = [
            each.replace(annotation=globals()[each.annotation]) for each in shared if each.name not in without
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


def even_if_cancelled(call: Callable[[], T]) -> T:
    """The result of a call, also of one that was interrupted when it had something to show."""
    try:
        return call()
    except Cancelled as cancelled:
        if cancelled.result is None:
            raise
        return cast(T, cancelled.result)
