"""A trace's cites as one string, in about half the bytes of their JSON. Pure.

Each cite is its id's 16 bytes and then its version as a varint. The whole is in base64.
"""

import base64
import re
from collections.abc import Sequence

from memstream.memory.values import Cite

_DIGEST = re.compile("[0-9a-f]{32}")
_PACKED_CITE = re.compile(rb"(.{16})([\x80-\xff]*[\x00-\x7f])", re.DOTALL)


def can_pack(cites: Sequence[Cite]) -> bool:
    """False if an import gave one of the records an id that is not a digest."""
    return all(cite.version >= 0 and _DIGEST.fullmatch(cite.id) for cite in cites)


def pack_cites(cites: Sequence[Cite]) -> str:
    packed = bytearray()
    for cite in cites:
        packed += bytes.fromhex(cite.id)
        version = cite.version
        while version > 0x7F:
            packed.append(version & 0x7F | 0x80)
            version >>= 7
        packed.append(version)
    return base64.b64encode(packed).decode()


def unpack_cites(packed: str) -> tuple[Cite, ...]:
    return tuple(
        Cite(id=id.hex(), version=sum((byte & 0x7F) << 7 * place for place, byte in enumerate(version)))
        for id, version in _PACKED_CITE.findall(base64.b64decode(packed))
    )
