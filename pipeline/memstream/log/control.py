"""What recovery needs of Kafka besides its messages. The embedded log has one process, and is lost only whole."""

from collections.abc import Iterable, Mapping
from typing import Protocol


class LogControl(Protocol):
    async def topic_ids(self) -> dict[str, str]:
        """The id of each topic that exists, which is new when it is recreated. It is empty if the log has no ids."""

    async def source_ids(self, names: Iterable[str]) -> dict[str, str]:
        """The same for topics outside the namespace."""

    async def running(self, groups: Iterable[str]) -> list[str]:
        """Those of these consumer groups that have a member."""

    async def move(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        """Sets the offsets from which a group with no member goes on."""

    async def grow(self, topics: Iterable[str], count: int) -> None:
        """Adds partitions to those of these topics that have fewer."""
