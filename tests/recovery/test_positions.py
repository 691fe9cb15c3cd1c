"""The committer's position in the store, when a write arrives long after it was sent."""

import pytest

from memstream.errors import Unavailable
from memstream.memory.tags import Tags
from memstream.recovery.backends import open_store
from memstream.recovery.positions import POSITIONS, read_positions, set_positions
from memstream.settings import Settings


@pytest.fixture(params=["sqlite", "weaviate"])
async def store(request, embedded):
    server = request.getfixturevalue("weaviate").settings if request.param == "weaviate" else {}
    async with open_store(Settings(**embedded, **server)) as store:
        yield store


class Delaying:
    """Keeps a write back and reports a time-out, as a node does that waits for a dead leader."""

    async def write(self, records):
        self.held = records
        raise Unavailable("no answer")


async def save(store, own, *offsets):
    for offset in offsets:
        await (await read_positions(store)).advance(store, {3: offset}, own)


async def keys(store):
    return {record.seq for record in await store.find([Tags(POSITIONS).everything()])}


@pytest.mark.parametrize("later", [[30], [30, 40], [30, 40, 50], [30, 40, 50, 60]])
@pytest.mark.parametrize("by_another", [False, True])
async def test_a_late_write_does_not_lower_the_position(store, later, by_another):
    own, slow = set(), Delaying()
    await save(store, own, 10, 20)
    with pytest.raises(Unavailable):
        await (await read_positions(store)).advance(slow, {3: 25}, own)
    await save(store, set() if by_another else own, *later)
    await store.write(slow.held)
    positions = await read_positions(store)
    assert (positions.reached, positions.before_last) == ({3: later[-1]}, {3: [25, *later][-2]})


async def test_each_new_committer_ends_up_with_two_records_and_reuses_them(store):
    await set_positions(store, {3: 5})
    for first in (10, 20, 30):
        await save(store, own := set(), first, first + 1, first + 2)
        before = await keys(store)
        await save(store, own, first + 3, first + 4)
        assert len(before) == 2
        assert await keys(store) == before


async def test_setting_positions_replaces_higher_ones_and_other_partitions(store):
    await save(store, set(), 10, 20)
    await set_positions(store, {0: 7})
    positions = await read_positions(store)
    assert positions.reached == positions.before_last == {0: 7}
