"""Grow one scikit-learn tree, through the fastest interface that the installed version is tested with."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_lab.metrics.task import Task
from ensemble_lab.utils.arrays import Array

# The static site's version and the one in constraints.txt. Tests compare both with the public `fit`.
COMPILED_BUILDER_VERSIONS = ("1.8.0", "1.10.0")


@dataclass(frozen=True, kw_only=True)
class TreeParams:
    """The parameters of the same names in scikit-learn's `DecisionTreeRegressor`."""

    max_features: int
    max_depth: int | None = None
    min_samples_leaf: int = 1
    ccp_alpha: float = 0.0
    splitter: str = "best"


class BuiltTree(NamedTuple):
    nodes: Any  # the object that `fit` stores as `tree_`
    apply: Callable[[Array], Array]  # maps float32 rows to the indices of their leaves


class TreeBuilder(Protocol):
    """Grow trees on one training set: the shapes of `X` and `y` are the same in every call."""

    def build(self, X: Array, y: Array, sample_weight: Array | None) -> BuiltTree:
        """Grow a tree. `X` is float32 with no NaN, and `y` is float64 of shape (n_rows, n_outputs)."""


def create_tree_builder(
    params: TreeParams, y_shape: tuple[int, ...], task: Task, random_state: np.random.RandomState
) -> TreeBuilder:
    """Return a builder of trees that split by the Gini impurity or, for regression, by the squared error."""
    if sklearn.__version__ not in COMPILED_BUILDER_VERSIONS:
        return PublicTreeBuilder(params, task, random_state)
    # Imported here, because its private imports may not exist in other versions.
    from ensemble_lab.estimators.tree.compiled_builder import CompiledTreeBuilder

    return CompiledTreeBuilder(params, y_shape, task, random_state)


class PublicTreeBuilder:
    """Grow trees through `fit`, which on a few hundred rows spends most of its time on validation."""

    def __init__(self, params: TreeParams, task: Task, random_state: np.random.RandomState) -> None:
        estimator_class = DecisionTreeClassifier if task.is_classification else DecisionTreeRegressor
        self._create_estimator = partial(estimator_class, **asdict(params), random_state=random_state)
        self._task = task

    def build(self, X: Array, y: Array, sample_weight: Array | None) -> BuiltTree:
        if self._task.is_classification:
            X, y, sample_weight = _append_unweighted_classes(X, y, sample_weight, self._task.n_classes)
        estimator = self._create_estimator().fit(X, y, sample_weight=sample_weight, check_input=False)
        return BuiltTree(estimator.tree_, partial(estimator.apply, check_input=False))


def _append_unweighted_classes(
    X: Array, y: Array, sample_weight: Array | None, n_classes: int
) -> tuple[Array, Array, Array]:
    """Append two rows of weight 0 for each class. They take no part in any split.

    `fit` then gives every class a column in `tree_.value`, even one that `y` lacks, and never warns that so
    many distinct labels look like a regression target.
    """
    labels = np.arange(n_classes, dtype=float).repeat(2)[:, None]
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    return (
        np.concatenate([X, X[:1].repeat(len(labels), axis=0)]),
        np.concatenate([y, labels]),
        np.concatenate([weights, np.zeros(len(labels))]),
    )
