"""Connected components, by union-find. SciPy has one, but takes longer to import than this takes to run."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Components(Generic[T]):
    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def root(self, item: T) -> T:
        parents = self._parents
        while (parent := parents.setdefault(item, item)) != item:
            parents[item] = parents[parent]
            item = parent
        return item

    def join(self, items: Sequence[T]) -> None:
        root = self.root(items[0])
        for item in items[1:]:
            self._parents[self.root(item)] = root

    def sets(self) -> list[list[T]]:
        members = defaultdict(list)
        for item in self._parents:
            members[self.root(item)].append(item)
        return list(members.values())
