import pytest
from members import PARTITIONS

from memstream.runtime.seams import open_log
from memstream.settings import Settings


@pytest.fixture
async def log(embedded, kafka):
    async with open_log(Settings(**embedded | kafka.settings | {"partitions": PARTITIONS})) as log:
        yield log
