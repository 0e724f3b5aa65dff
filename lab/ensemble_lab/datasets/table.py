"""A table of real data in numeric form, before it is split."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.metrics.task import Task, create_task
from ensemble_lab.utils.arrays import Array, ReadOnly

MIN_ROWS = 8
MAX_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Table(ReadOnly):
    """Features and a target. Equality is by content, so a table can be part of a cache key."""

    X: Array  # (n_rows, n_features), in the features' original units; NaN is a missing value
    y: Array  # (n_rows,) float64: an index into `classes`, or the regression target
    features: tuple[Feature, ...]
    target: str
    classes: tuple[str, ...]  # () for regression
    groups: Array | None = None  # (n_rows,) integer IDs, equal for duplicates and for one subject's rows
    name: str = "table"  # the file name
    notes: tuple[str, ...] = ()  # what the reader inferred and changed
    labels: tuple[Hashable, ...] = ()  # the original label of each class; () if they are numbered from 0

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def task(self) -> Task:
        return create_task(self.classes)

    @property
    def levels(self) -> tuple[tuple[str, ...], ...]:
        return tuple(feature.levels for feature in self.features)

    @cached_property
    def digest(self) -> str:
        """A hash of the values and names, without dtypes or labels. Answer files depend on it."""
        hasher = hashlib.sha256(repr((self.features, self.target, self.classes)).encode())
        for values in (self.X, self.y, self.groups):
            hasher.update(b"" if values is None else values.tobytes())
        return hasher.hexdigest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self._cache_key == other._cache_key

    @property
    def _cache_key(self) -> tuple[object, ...]:
        schemas = tuple(feature.schema for feature in self.features)
        return self.digest, schemas, repr(self.labels)  # the repr distinguishes True from 1
