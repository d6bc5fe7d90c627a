"""Sizes and durations as people write them."""

from __future__ import annotations

import re

from labs.model.errors import UsageError

_NUMBER = r"(\d{1,9}(?:\.\d+)?)"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_size(text: str) -> int:
    """Bytes in "512M" or "8G". Units are binary, as Docker's are."""
    match = re.fullmatch(rf"{_NUMBER} ?([KMGT])(?:I?B)?", text.strip().upper())
    if not match:
        raise UsageError(f"{text!r} is not a size.", 'Write it with a unit, as in "512M" or "8G".')
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))


def parse_duration(text: str) -> float:
    """Seconds in "90s", "20m" or "1h30m"."""
    part = rf"{_NUMBER} ?([smhd]) ?"
    if not re.fullmatch(f"(?:{part})+", text.strip()):
        raise UsageError(f"{text!r} is not a duration.", 'Write it with a unit, as in "90s", "20m" or "1h30m".')
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.1f} GiB"


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"
