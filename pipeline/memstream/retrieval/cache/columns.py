"""Arrays that grow at the end, so that a new turn does not rebuild its user's working set."""

from binascii import a2b_base64
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Column:
    def __init__(self, dtype: DTypeLike, values: ArrayLike = ()) -> None:
        self._buffer: NDArray[Any] = np.asarray(values, dtype)
        self.values: NDArray[Any] = self._buffer

    def extend(self, rows: ArrayLike) -> None:
        dtype, used = self._buffer.dtype, len(self.values)
        new = rows if isinstance(rows, np.ndarray) else np.asarray(rows, dtype)  # an array is converted as it is copied
        if not len(new):
            return
        if used + len(new) > len(self._buffer):
            self._buffer = np.empty((used + len(new) + used // 4, *new.shape[1:]), dtype)
            self._buffer[:used] = self.values.reshape(used, *new.shape[1:])
        self._buffer[used : used + len(new)] = new
        self.values = self._buffer[: used + len(new)]

    def taken(self, numbers: NDArray[Any]) -> "Column":
        return Column(self.values.dtype, self.values[numbers] if len(numbers) else ())

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes


class Codes(dict[Hashable, int]):
    """Assigns each value the next integer when it is first seen."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def unpacked(vectors: Sequence[str]) -> NDArray[np.float16]:
    return np.frombuffer(b"".join(map(a2b_base64, vectors)), "<f2").reshape(len(vectors), -1 if vectors else 0)
