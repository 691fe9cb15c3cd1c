import pytest

from memstream.recovery.backends import open_log
from memstream.settings import Settings
from support.members import PARTITIONS


@pytest.fixture
async def log(embedded, kafka):
    async with open_log(Settings(**embedded | kafka.settings | {"partitions": PARTITIONS})) as log:
        yield log
