"""`sanitize`: every compile and link gets the sanitizers, and any report fails its step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from labs import guest
from labs.buildsystems.known import PROBE_ARGUMENTS
from labs.compilers import CLANG, GCC, SYSTEM_DRIVERS, Compiler, compiler_for, compiler_of
from labs.diagnostics.stops import REPORTS_HEADING
from labs.engines.engine import Session
from labs.engines.script import ScriptFailed, output_of
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunExtension
from labs.model.errors import LabError, UsageError
from labs.model.plan import FILES_DIR, Plan, PlannedStep
from labs.store.context import Context
from labs.tools.wrappers import adding, settings_text

_SCRIPT = "sanitize.sh"
_REPORTS = "/tmp/.lab-sanitizers"
# A build system's checks are left as they are: one that leaked would fail, and change what is built.
_CHECKS = (*PROBE_ARGUMENTS, " -v ", "* --version *")


class Sanitize(RunExtension, frozen=True, kw_only=True):
    names: tuple[str, ...] = ()
    compiler: Compiler = GCC

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> Sanitize:
        compiler, names = compiler_for(job.recipe.compiler) or GCC, job.recipe.container.sanitizers
        if lacking := [name for name in names if name not in compiler.sanitizers]:
            raise UsageError(
                f"{compiler.name} has no {lacking[0]} sanitizer.", f"It has {', '.join(compiler.sanitizers)}."
            )
        return replace(self, names=names, compiler=compiler)

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        # CUDA's driver maps memory where AddressSanitizer would forbid it.
        options = "protect_shadow_gap=0" if "cuda" in job.recipe.tools else ""
        script = guest.text(_SCRIPT, REPORTS=_REPORTS, HEADING=REPORTS_HEADING, ADDRESS_OPTIONS=options)
        files = {**plan.files, _SCRIPT: script}
        for name in plan.watched or ():
            if (compiler := compiler_of(name)) and f"shims/{name}" in files:
                settings = self._settings(self.compiler if name in SYSTEM_DRIVERS.values() else compiler)
                files[f"shims/{name}"] += settings_text(settings)
        enter = ("/bin/bash", "-p", f"{FILES_DIR}/{_SCRIPT}")
        return replace(plan, files=files, steps=tuple(replace(s, argv=(*enter, *s.argv)) for s in plan.steps))

    @contextlib.contextmanager
    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> Iterator[Session]:
        """Whether a sanitizer works depends on the package, the C library and the kernel too, so it is tried."""
        argv = ("/bin/bash", "-c", guest.text("sanitize_check.sh"), "lab", "cc", *self._flags(self.compiler))
        try:
            output_of(session, PlannedStep(name="check the sanitizers", argv=argv, timeout=120))
        except ScriptFailed as failure:
            cause = f"sanitize = {','.join(self.names)!r} does not work with this compiler and container:"
            raise LabError(cause + failure.last_lines(4), "Try another compiler or version.") from failure
        yield session

    def _settings(self, compiler: Compiler) -> list[tuple[str, ...]]:
        flags = self._flags(compiler)
        # Clang leaves the run time out of a shared library, which --no-undefined would then refuse to link.
        for_libraries = ["-Wl,--warn-unresolved-symbols"] if compiler == CLANG else []
        return [*adding([], *_CHECKS), *adding([*flags, *for_libraries], "* -shared *"), *adding(flags, "*")]

    def _flags(self, compiler: Compiler) -> list[str]:
        flags = [compiler.sanitize_flag.format(name) for name in self.names if name in compiler.sanitizers]
        if compiler == GCC and "undefined" in self.names and len(self.names) > 1:
            # Beside another sanitizer's shared library, GCC's ignores log_path. A private copy of it does not.
            flags += ["-static-libubsan", "-Wl,--exclude-libs,libubsan.a"]
        return [*flags, "-g", "-fno-omit-frame-pointer"]
