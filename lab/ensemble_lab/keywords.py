"""The settings as typed keyword arguments, so that editors can complete and check them.

The fields are generated from the declarations by `PYTHONPATH=tests python -m helpers.settings_page`.
"""

from collections.abc import Sequence
from typing import Literal, TypedDict

from sklearn.base import BaseEstimator


class SettingKeywords(TypedDict, total=False):
    """The built-in settings. The calls also accept any setting that a plug-in declares."""

    dataset: str
    seed: int
    n: int
    noise: float
    features: int
    extra: Literal["views", "noise"]
    map_x: str
    map_y: str
    only_mapped: bool
    test_size: float
    split: Literal["random", "last"]
    points: str
    models: str | Sequence[str]
    trees: int
    tree_seed: int
    max_samples: float
    max_features: int | Literal["auto"] | None
    boost_depth: int
    learning_rate: float
    boosting: bool
    learner: str | BaseEstimator
    max_depth: int | None
    min_leaf: int
    ccp_alpha: float
    penalty: float
    penalty_kind: Literal["ridge", "lasso"]
    degree: int
    k: int
    C: float
    kernel_width: float
    replicates: int
    importance_of: str
