"""Counting a message's values before it is parsed. Two bytes on the wire can become a hundred in memory."""

from google.protobuf.descriptor import Descriptor

from memstream.errors import Unprocessable
from memstream.memory.input.turns import MAX_VALUES, too_many_values

_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_VARINT, _LENGTH = 0, 2


def check_wire_size(data: bytes, descriptor: Descriptor) -> None:
    """A malformed message passes, and is left to the parser."""
    pending, count = [(0, len(data), descriptor)] if len(data) > 2 * MAX_VALUES else [], 0
    while pending:
        at, end, message = pending.pop()
        while at < end:
            if (count := count + 1) > MAX_VALUES:
                raise too_many_values()
            tag, at = _varint(data, at)
            if (wire_type := tag & 7) not in (_VARINT, _LENGTH):
                at += _FIXED_BYTES.get(wire_type, 0)
                continue
            number, at = _varint(data, at)
            if wire_type == _LENGTH:
                field = message.fields_by_number.get(tag >> 3) if tag < 2**32 else None
                if field and field.message_type:
                    pending.append((at, min(at + number, end), field.message_type))
                elif field and field.type not in (field.TYPE_STRING, field.TYPE_BYTES):  # packed numbers
                    count += number
                at += number
    if count > MAX_VALUES:
        raise too_many_values()


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise Unprocessable("the request is not a protobuf message")
