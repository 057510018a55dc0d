"""Typed inputs for a transform that receives several kinds of block under one shuffle key.

The sender wraps each block with a `Tag`, and the receiver looks up the blocks of each tag::

    REQUESTS = Tag[Request]("requests")
    yield KeyedBlock(shard, REQUESTS.wrap(request))
    ...
    requests = CoGroup(received).get_blocks(REQUESTS)  # list[Request]
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class TaggedBlock(NamedTuple):
    """A block, and the name of its tag."""

    tag_name: str
    block: Any


@dataclass
class Tag(Generic[T]):
    """Identifies the blocks of type `T` in a shuffle. Its name must be unique in that shuffle."""

    name: str

    def wrap(self, block: T) -> TaggedBlock:
        """Attach this tag to `block`."""
        return TaggedBlock(self.name, block)


class CoGroup:
    """The blocks of one shuffle key, grouped by tag in their order of arrival."""

    def __init__(self, tagged_blocks: Iterable[TaggedBlock]) -> None:
        self._blocks_by_tag: dict[str, list[Any]] = defaultdict(list)
        for tag_name, block in tagged_blocks:
            self._blocks_by_tag[tag_name].append(block)

    def get_blocks(self, tag: Tag[T]) -> list[T]:
        """Return the blocks that `tag` wrapped, or [] if there are none."""
        return self._blocks_by_tag[tag.name]
