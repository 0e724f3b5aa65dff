"""A least-recently-used cache with a bound in bytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, cast


class Cacheable(Protocol):
    @property
    def nbytes(self) -> int:
        """The size in bytes, excluding the shared objects in the optional attribute `dependencies`."""


class LRUCache:
    """A cache that evicts only when its owner calls `evict_excess`.

    Insertion is not the time to evict, because items can grow afterward: an ensemble gains trees.
    """

    def __init__(self, max_bytes: float = float("inf")) -> None:
        self.max_bytes = max_bytes
        self._items: dict[object, Cacheable] = {}  # least recently used first
        self._pinned_keys: set[object] | None = None

    def get_item(self, key: object) -> Any:
        """Return the item and mark it as recently used, or return None if `key` is not cached."""
        item = self._items.get(key)
        return None if item is None else self.put_item(key, item)

    def put_item[Item: Cacheable](self, key: object, item: Item) -> Item:
        self._items.pop(key, None)
        self._items[key] = item
        if self._pinned_keys is not None:
            self._pinned_keys.add(key)
        return item

    def get_or_create[Item: Cacheable](self, key: object, create_item: Callable[[], Item]) -> Item:
        item = self.get_item(key)
        return self.put_item(key, create_item()) if item is None else cast(Item, item)

    def start_pinning(self) -> None:
        """Unpin all items, and exempt from eviction every item that is used until the next call."""
        self._pinned_keys = set()

    def discard(self, key: object) -> None:
        self._items.pop(key, None)

    @property
    def nbytes(self) -> int:
        return sum(item.nbytes for item in _walk_dependencies(self._items.values(), set()))

    def evict_excess(self) -> None:
        """Keep the most recently used items that fit in `max_bytes`, and all pinned items.

        A shared dependency counts toward the most recently used item that refers to it.
        """
        pinned_keys = self._pinned_keys or set()
        visited_ids: set[int] = set()
        total_bytes = 0
        for key, item in reversed(list(self._items.items())):
            if total_bytes <= self.max_bytes:
                total_bytes += sum(part.nbytes for part in _walk_dependencies([item], visited_ids))
            if total_bytes > self.max_bytes and key not in pinned_keys:
                del self._items[key]


def _walk_dependencies(items: Iterable[Cacheable], visited_ids: set[int]) -> Iterator[Cacheable]:
    """Yield `items` and their transitive dependencies, skipping and updating `visited_ids`."""
    for item in items:
        if id(item) not in visited_ids:
            visited_ids.add(id(item))
            yield item
            yield from _walk_dependencies(getattr(item, "dependencies", ()), visited_ids)
