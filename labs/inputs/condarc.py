"""The conda-forge mirror that this machine's conda or mamba is set to use."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from labs.model.errors import UsageError
from labs.model.settings import Settings

_CHANNEL = "conda-forge"
_PLACES = ("~/.mambarc", "~/.condarc", "~/.conda/.condarc", "~/.config/conda/.condarc", "/etc/conda/.condarc")


class _Condarc(msgspec.Struct):
    mirrored_channels: dict[str, list[str]] | None = None
    custom_channels: dict[str, str] | None = None
    channels: list[str] | None = None
    channel_alias: str | None = None

    def urls(self) -> list[str]:
        """The channel's URLs, from the most particular setting first."""
        bases = ((self.custom_channels or {}).get(_CHANNEL), self.channel_alias)
        custom, alias = (f"{base.rstrip('/')}/{_CHANNEL}" if base else "" for base in bases)
        listed = (url for url in self.channels or () if url.rstrip("/").endswith(f"/{_CHANNEL}"))
        found = (*(self.mirrored_channels or {}).get(_CHANNEL, ()), custom, *listed, alias)
        return [url for url in map(os.path.expandvars, found) if url.startswith(("http://", "https://"))]


def conda_mirror(settings: Settings) -> str | None:
    """lab's own setting comes first. None for the channel itself."""
    if settings.mirrors.conda:
        return settings.mirrors.conda
    for place in (os.environ.get("CONDARC", ""), *_PLACES):
        if (path := Path(os.path.expanduser(place))).is_file():
            try:
                found = msgspec.yaml.decode(path.read_bytes(), type=_Condarc | None)
            except (OSError, msgspec.DecodeError):  # whose message may quote a password
                raise UsageError(
                    f"Cannot read {path}.", "Mend it, or set `mirrors.conda` in the settings."
                ) from None
            if found and found.urls():
                return str(found.urls()[0])
    return None
