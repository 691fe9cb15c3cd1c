"""The platform's topics that the sources file names, as they stand on the cluster."""

import asyncio
from contextlib import suppress

from memstream.errors import Misconfigured, Unavailable, Unprocessable
from memstream.log import dead_letters
from memstream.log.base import Log
from memstream.log.control import LogControl
from memstream.log.topics import TURNS
from memstream.memory.messages import DeadLetter
from memstream.memory.source_topics import kafka_name, source_topic
from memstream.settings import Settings
from memstream.sources.decoding import Decoder
from memstream.sources.file import read_sources
from memstream.stages.base import Resources, Stage
from memstream.stages.turns.mapper import Mapper

MAPPER = "mapper"


class SourceTopics:
    def __init__(self, settings: Settings, control: LogControl | None) -> None:
        sources, self._control, self._interval = read_sources(settings), control, settings.timing.heartbeat
        decoder = Decoder((source for each in sources.values() for source in each), settings)
        self._mappers = {topic: Mapper(each, decoder) for topic, each in sources.items()}

    async def stages(self, *, are_needed: bool) -> dict[str, Stage]:
        """A mapper for each topic that exists. With `are_needed`, all must."""
        names = await self._names()
        if are_needed and (missing := sorted(self._mappers.keys() - names.keys())):
            raise Misconfigured(f"--sources-file: the cluster has no topic {missing[0]}")
        return {
            f"{MAPPER}.{topic}": Stage(reads=name, processor=self._mappers[topic].processor, writes=(TURNS,))
            for topic, name in names.items()
        }

    async def ends(self, log: Log) -> dict[str, dict[int, int]]:
        """Their part of an erasure's frontier."""
        return {name: (await log.bounds(name))[1] for name in (await self._names()).values()}

    async def keep_checking(self, read: set[str]) -> None:
        """Stops the process if a topic that it reads is recreated. Its offsets would repeat those of the old one."""
        while True:
            await asyncio.sleep(self._interval)
            with suppress(Unavailable):
                for topic, name in (await self._names()).items():
                    if name not in read:
                        raise Misconfigured(f"{topic} has been recreated; after a restart it is read from its start")

    async def replay(self, letter: DeadLetter, resources: Resources) -> None:
        """Maps the record again, with the sources file as it is now. Nothing is ever written to a platform's topic."""
        assert resources.log
        topic = kafka_name(letter.position.topic)
        if (await self._names()).get(topic) != letter.position.topic:
            raise Unprocessable(f"letter {letter.id}: {topic} is not in this service's sources file, or was recreated")
        try:
            turns = await self._mappers[topic].run(
                [await dead_letters.fetch(resources.log, letter.position)], resources
            )
        except Unprocessable as error:
            raise Unprocessable(f"letter {letter.id} still does not map: {error}") from None
        await resources.log.publish(turns)
        await dead_letters.settle(resources.log, letter, "replayed")

    async def _names(self) -> dict[str, str]:
        ids = await self._control.source_ids(self._mappers) if self._control and self._mappers else {}
        return {topic: source_topic(topic, id) for topic, id in ids.items()}
