"""What all results have."""

from __future__ import annotations

from typing import Any

import msgspec


class Result:
    __slots__ = ()  # so that a struct can be one

    @property
    def exit_status(self) -> int:
        """What the command exits with."""
        return 0

    def to_json(self) -> dict[str, Any]:
        """The attributes as plain data: what `--json` prints."""
        return {name: to_plain(value) for name, value in self._attributes().items()}

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in self._attributes().items() if v and isinstance(v, str | int))
        return f"{type(self).__name__}({', '.join(shown)})"

    def _attributes(self) -> dict[str, object]:
        found = msgspec.structs.asdict(self) if isinstance(self, msgspec.Struct) else vars(self)
        return {name: value for name, value in found.items() if not name.startswith("_")}


def to_plain(value: object) -> Any:
    if isinstance(value, Result):
        return value.to_json()
    return msgspec.to_builtins(
        value, enc_hook=lambda item: item.to_json() if isinstance(item, Result) else str(item)
    )
