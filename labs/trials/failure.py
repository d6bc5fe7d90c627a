"""The failure that a search follows."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.diagnostics.signature import cannot_tell, headline, is_build_error, is_silent, same_failure
from labs.model.findings import Signature
from labs.model.recipe import Expect
from labs.model.snapshot import Snapshot
from labs.runner.verdict import judge, signature, signature_as_shared
from labs.store import runs
from labs.store.home import Store

_BUILD_FILE = re.compile(r"(?:CMakeLists\.txt|\.cmake|meson\.build)$")


class Failure(Struct, frozen=True):
    """An [expect], or else a signature."""

    expect: Expect | None = None
    signature: Signature | None = None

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
            return judge(runs.run_folder(store, snapshot), snapshot, self.expect) == "reproduced"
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


def is_deterministic(found: Signature | None) -> bool:
    """Whether a compiler, a linker, CMake or Meson rejected the project, which they do every time."""
    if found is None or found.status != "failed":
        return False
    return is_build_error(found) or any(_BUILD_FILE.search(error.file or "") for error in found.errors[:1])
