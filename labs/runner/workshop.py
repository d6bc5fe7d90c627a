"""Containers for the tools that have to be installed or built."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.engines.engine import Engine
from labs.model.errors import LabError
from labs.model.plan import PREFIX_DIR, Layer
from labs.model.recipe import Step
from labs.runner.planning import linux_plan
from labs.store.context import Context
from labs.tools.root import Root


class ScriptWorkshop:
    """See `labs.tools.tool.Workshop`."""

    def __init__(self, ctx: Context, engine: Callable[[], Engine]) -> None:
        self.ctx = ctx
        self.engine = engine

    def run_script(
        self,
        label: str,
        script: str,
        *,
        root: Sequence[Layer],
        inputs: Mapping[str, Path],
        into: Path,
        prefix: str | None = None,
    ) -> str:
        step = Step(name=label, run=script, timeout="2h")
        plan = linux_plan(root, Root().wiring(), [step], {"LAB_PREFIX": prefix or PREFIX_DIR})
        plan = replace(plan, prefix=prefix or PREFIX_DIR, as_root=prefix is None)
        result, output = "prefix" if prefix else "root", bytearray()
        with self.ctx.store.scratch() as work:
            (work / "src").mkdir()
            for name, path in inputs.items():
                (work / "src" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, work / "src" / name)
            with self.engine().open(plan, work) as session:
                outcome = session.execute(plan.steps[0], output.extend)
                if outcome.status == "passed":
                    session.export(result)
            text = output.decode(errors="replace")
            if outcome.status == "interrupted":
                raise KeyboardInterrupt
            if outcome.status != "passed":
                raise LabError(f"Could not {label}:" + "".join(f"\n  {line}" for line in text.splitlines()[-15:]))
            into.rmdir()
            (work / result).rename(into)
        return text

    def recipe_key(self, reference: str, prefix: str) -> str:
        raise NotImplementedError

    def build_recipe(self, reference: str, prefix: str, into: Path) -> None:
        raise NotImplementedError
