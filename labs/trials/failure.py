"""The failure that a search follows."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from labs.buildsystems.known import is_checked_file
from labs.diagnostics.matching import log_contains
from labs.diagnostics.signature import cannot_tell, headline, is_build_error, is_silent, root_errors, same_failure
from labs.model.findings import Signature
from labs.model.recipe import Expect
from labs.model.snapshot import Snapshot
from labs.runner.verdict import judge, signature, signature_as_shared
from labs.store import runs
from labs.store.home import Store

_NO_DIGITS = str.maketrans("", "", "0123456789")


class Failure(Struct, frozen=True):
    """An [expect], or else a signature."""

    expect: Expect | None = None
    signature: Signature | None = None
    example: Signature | None = None
    """The tool's errors that the [expect] quotes. Another version of the tool may word them otherwise."""

    def with_example(self, found: Signature | None) -> Failure:
        """`found` is of a run that met the [expect]."""
        meant = self._quoted_errors(found)
        return replace(self, example=meant) if is_deterministic(meant) and not self.example else self

    def within(self, found: Signature | None) -> Signature | None:
        """A signature without the errors that the [expect] is not about. A build that goes on has many."""
        return self._quoted_errors(found) or found

    def _quoted_errors(self, found: Signature | None) -> Signature | None:
        quoted = self.expect.error if self.expect and not self.expect.test else None
        if not (quoted and found):
            return None
        meant = tuple(error for error in root_errors(found) if log_contains(error.message.encode(), quoted))
        return replace(found, errors=meant[:20], doubtful=(), inputs=None) if meant else None

    def __str__(self) -> str:
        if self.signature:
            return headline(self.signature)
        assert self.expect
        test = self.expect.test and f"the test {self.expect.test} fails"
        ending = "failure" if self.expect.status == "failed" else self.expect.status
        return self.expect.error or test or f"any {ending}"

    @property
    def step(self) -> str | None:
        return self.signature.step if self.signature else self.expect.step if self.expect else None

    def shown_by(self, store: Store, snapshot: Snapshot) -> bool:
        if self.signature is None:
            if judge(runs.run_folder(store, snapshot), snapshot, self.expect) == "reproduced":
                return True
            found = signature(store, snapshot) if self.example else None
            return bool(found and self.example and _is_reworded(found, self.example))
        found, wanted = signature(store, snapshot), self.signature
        if found and not same_failure(found, wanted):  # a bundle's may have lost a secret on the way
            shared = signature_as_shared(runs.run_folder(store, snapshot), snapshot)
            found = shared if shared and same_failure(shared, wanted) else found
        # All that is known of a silent failure is that it is silent, so that is what is followed.
        return found is not None and (same_failure(found, wanted) or cannot_tell(found, wanted))

    def caveats(self) -> list[str]:
        if not (self.signature and is_silent(self.signature)):
            return []
        return [
            f"The step {self.step!r} fails without a message, so lab followed just that: exit status "
            f"{self.signature.exit_code} in that step, and no message. If the step can fail so for more than one "
            "reason, make it print the reason."
        ]


def _is_reworded(found: Signature, example: Signature) -> bool:
    """Whether the same source gives the same error, or one at the same line that differs only in its numbers."""

    def shapes(sig: Signature) -> set[object]:
        return {(e.file, e.line, e.message.translate(_NO_DIGITS)) for e in root_errors(sig) if e.line}

    if (found.source, found.step) != (example.source, example.step):
        return False
    return same_failure(found, example) or not shapes(found).isdisjoint(shapes(example))


def is_deterministic(found: Signature | None) -> bool:
    """Whether a compiler, a linker or a build system rejected the project, which they do every time."""
    if found is None or found.status != "failed":
        return False
    return is_build_error(found) or any(is_checked_file(error.file or "") for error in found.errors[:1])
