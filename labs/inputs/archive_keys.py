"""The keys that sign Debian's and Ubuntu's archives, and checking a signature with them."""

from __future__ import annotations

import contextlib
import importlib.util
import os
from pathlib import Path

from labs.model.errors import LabError, UsageError
from labs.store.context import Context
from labs.store.unpack import unpack

FINGERPRINTS = {
    "debian": (
        # For each of Debian 11, 12 and 13: the archive's key, the security archive's and the release's.
        "1F89983E0081FDE018F3CC9673A4F27B8DD47936",
        "AC530D520F2F3269F5E98313A48449044AAD5C5D",
        "A4285295FC7B1A81600062A9605C66F00D6C9793",
        "B8B80B5B623EAB6AD8775C45B7C5D7D6350947F8",
        "05AB90340C0C5E797F44A8C8254CF3B5AEC0A8F0",
        "4D64FEC119C2029067D6E791F8D2585B8783D481",
        "04B54C3CDCA79751B16BC6B5225629DF75B188BD",
        "5E04A1E3223A19A20706E20F9904613D4CCE68C6",
        "41587F7DB8C774BCCF131416762F67A0B2C39DE4",
    ),
    "ubuntu": ("F6ECB3762474EDA9D21B7022871920D1991BC93C",),  # the archive's key of 2018
}


def require_verifier() -> None:
    if not importlib.util.find_spec("pysequoia"):
        raise LabError(
            "A `distro` needs pysequoia to check signatures, which is not built for this Python.",
            "On macOS, install lab with Python 3.11 or later.",
        )


def own_keys(ctx: Context) -> bytes:
    """The keys of a mirror that signs for itself, if the settings name any."""
    path = ctx.settings.mirrors.keyring
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise UsageError(f"Cannot read the keyring {path}: {error.strerror}.") from error


def keys_in_package(ctx: Context, package: Path, family: str) -> bytes:
    """The keys with a known fingerprint, out of a keyring package that nothing has vouched for yet."""
    from pysequoia import Cert

    found: dict[str, bytes] = {}
    with ctx.store.scratch() as scratch:
        unpack(package, scratch)
        for folder, _, names in os.walk(scratch):
            for path in (Path(folder, name) for name in sorted(names)):
                if path.suffix in (".gpg", ".pgp") and not path.is_symlink():
                    with contextlib.suppress(RuntimeError):
                        found |= {
                            key.fingerprint.upper(): bytes(key) for key in Cert.split_bytes(path.read_bytes())
                        }
    return b"".join(found.get(fingerprint, b"") for fingerprint in FINGERPRINTS[family])


def signed_text(message: bytes, keys: bytes, suite: str) -> str:
    """What one of the keys signed, and nothing else that the message holds."""
    from pysequoia import Cert, verify

    try:
        known = Cert.split_bytes(keys) if keys else []
        checked = verify(bytes=message, store=lambda _: known)
    except RuntimeError as error:
        raise LabError(f"The index of {suite} has no good signature by a key that lab knows.") from error
    return (checked.bytes or b"").decode(errors="replace")
