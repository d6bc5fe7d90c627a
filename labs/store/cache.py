"""Small facts that are costly to work out again. Losing one costs only time."""

from __future__ import annotations

from typing import TypeVar

import msgspec

from labs.store.home import Store

T = TypeVar("T")


def get(store: Store, kind: str, key: str, shape: type[T]) -> T | None:
    try:
        return msgspec.msgpack.decode((store.cache / kind / key).read_bytes(), type=shape)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def put(store: Store, kind: str, key: str, value: object) -> None:
    store.write(store.cache / kind / key, msgspec.msgpack.encode(value))
