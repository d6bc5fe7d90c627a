"""What is made to differ between the two builds. Each variation is tried out before it is claimed."""

from __future__ import annotations

import re
from collections.abc import Collection

from msgspec import Struct, field
from msgspec.structs import replace

from labs import guest
from labs.engines.script import run_script
from labs.experiments.verify.preload import MOUNT_POINT, SHIFT_SECONDS, preload_layer
from labs.jobs.job import Job, RunExtension
from labs.model.errors import LabError
from labs.model.plan import FILES_DIR, Layer, Plan, PlannedStep
from labs.platforms.features import Feature, supports
from labs.runner.preload import preloading
from labs.runner.stages import Provisioned
from labs.store.context import Context

VARIATIONS = ("clock", "order", "cpus")
_PRELOADED = ("clock", "order")


class Conditions(RunExtension, frozen=True, kw_only=True):
    layer: Layer | None = None
    preloaded: tuple[str, ...] = ()
    cpus: int | None = None
    patience: int = 1
    """What each timeout is multiplied by."""

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        steps = tuple(replace(step, timeout=step.timeout and step.timeout * self.patience) for step in plan.steps)
        plan = replace(plan, steps=steps, cpus=self.cpus or plan.cpus)
        if self.layer is None:
            return plan
        # Both builds get the same variables, in case they record them. Only where the links lead differs.
        links = {
            f"verify/{name}.so": f"{MOUNT_POINT}/{name if name in self.preloaded else 'nothing'}.so"
            for name in _PRELOADED
        }
        behind = [word for link in links for word in preloading("nothing", f"{FILES_DIR}/{link}")]
        steps = tuple(replace(step, argv=(*behind, *step.argv)) for step in plan.steps)
        return replace(plan, steps=steps, layers=(*plan.layers, self.layer), links={**plan.links, **links})


class Variation(Struct):
    first: Conditions = field(default_factory=Conditions)
    second: Conditions = field(default_factory=Conditions)
    varied: dict[str, str] = {}
    """How, by name."""
    not_varied: dict[str, str] = {}
    """Why, by name."""


def choose_variation(ctx: Context, provisioned: Provisioned, wanted: Collection[str]) -> Variation:
    reasons = {name: "left out of --vary" for name in VARIATIONS if name not in wanted}
    if not supports(provisioned.resolved.job.recipe, Feature.VARIED_CONDITIONS):
        return Variation(not_varied=dict.fromkeys(VARIATIONS, "only Linux containers allow it"))
    if preloaded := tuple(name for name in _PRELOADED if name in wanted):
        try:
            first = Conditions(layer=preload_layer(ctx, provisioned.resolved.options))
            return _tried(ctx, provisioned, first, preloaded, reasons)
        except LabError as error:
            reasons |= dict.fromkeys(preloaded, f"its library cannot be made or loaded here ({error.cause})")
    return _tried(ctx, provisioned, Conditions(), (), reasons)


def _tried(
    ctx: Context, provisioned: Provisioned, first: Conditions, preloaded: tuple[str, ...], reasons: dict[str, str]
) -> Variation:
    """Try out what can be varied. `reasons` holds what is already known not to be."""
    before = _probe(ctx, provisioned, first)
    cpus = int(before.get("cpus", 1))
    # Half rather than one, so that a build on a large machine still ends.
    fewer = cpus // 2 if cpus > 1 and "cpus" not in reasons else None
    second = replace(first, preloaded=preloaded, cpus=fewer, patience=3 if fewer else 1)
    after = _probe(ctx, provisioned, second)
    shift = int(after.get("clock", 0)) - int(before.get("clock", 0))
    seen = {
        "clock": shift > SHIFT_SECONDS / 2 and f"{SHIFT_SECONDS // 86400} days ahead",
        "order": before.get("order") != after.get("order") and "folders listed backwards",
        "cpus": before.get("cpus") != after.get("cpus") and f"{after.get('cpus')} in place of {cpus}",
    }
    if cpus == 1:
        reasons.setdefault("cpus", "the build has only one")
    return Variation(
        first,
        second,
        varied={name: how for name, how in seen.items() if how},
        not_varied={name: reasons.get(name, "it had no effect here") for name, how in seen.items() if not how},
    )


def _probe(ctx: Context, provisioned: Provisioned, conditions: Conditions) -> dict[str, str]:
    """What a step sees. A program that the root lacks leaves its key out."""
    step = PlannedStep(name="probe", argv=("/bin/bash", "-c", guest.code("checks/conditions.sh")), timeout=300)
    plan = conditions.change_plan(ctx, provisioned.resolved.job, replace(provisioned.plan, steps=(step,)))
    (said,) = run_script(ctx, provisioned.resolved.backend.engine(), plan, dict.fromkeys("123", b""))
    return dict(re.findall(r"^(clock|cpus|order) (\d+$|(?<=order )[123 ]+$)", said, re.MULTILINE))
