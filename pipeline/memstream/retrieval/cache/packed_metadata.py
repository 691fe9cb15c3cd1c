"""Large metadata as the cache holds it. As Python objects, 16 KiB of small keys and values take 20 times that."""

import sys
from collections.abc import ItemsView, Iterator, Mapping
from typing import Any

import orjson

_MAX_UNPACKED_BYTES = 256
_BYTES_PER_UNPACKED_BYTE = 12


class PackedMetadata(Mapping[str, Any]):
    __slots__ = ("json",)

    def __init__(self, json: bytes) -> None:
        self.json = bytes(memoryview(json))  # a copy, since orjson's own buffer is larger than its content

    def __getitem__(self, key: str) -> Any:
        if orjson.dumps(key) not in self.json:
            raise KeyError(key)
        return self._unpacked()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._unpacked())

    def __len__(self) -> int:
        return len(self._unpacked())

    def items(self) -> ItemsView[str, Any]:
        return self._unpacked().items()

    def _unpacked(self) -> dict[str, Any]:
        fields: dict[str, Any] = orjson.loads(self.json)
        return fields


def compact(metadata: Mapping[str, Any]) -> tuple[Mapping[str, Any], int]:
    """The metadata to keep, and about how many bytes that takes."""
    if not metadata:
        return metadata, 0
    if len(json := orjson.dumps(metadata)) <= _MAX_UNPACKED_BYTES:
        return metadata, _BYTES_PER_UNPACKED_BYTE * len(json)
    return (packed := PackedMetadata(json)), sys.getsizeof(packed.json)
