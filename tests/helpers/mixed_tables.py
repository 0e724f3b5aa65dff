"""Tables with missing values in every kind of column, and results that must be equal on every host."""

from dataclasses import replace

import numpy as np

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.datasets.table import Table
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab_app.lessons.catalog import LessonCatalog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view

CLASS_COUNTS = (0, 2, 3, 5)  # 0 is regression
_FEATURES = (
    Feature("smoker", ("no", "yes")),
    Feature("size", ("small", "medium", "large"), is_ordered=True),
    Feature("town", tuple("ABCDEFGHI")),
    Feature("age"),
    Feature("dose"),
)
_TOWN_PROBABILITIES = (0.25, 0.2, 0.2, 0.15, 0.1, 0.07, 0.01, 0.01, 0.01)
_ALL_MODELS = ",".join(MODELS)
_LINKS = (
    f"models={_ALL_MODELS}&trees=20&cards=maps",
    f"models={_ALL_MODELS}&trees=8&min_leaf=3&ccp_alpha=0.002&boost_depth=6&cards=maps",
    f"models={_ALL_MODELS}&trees=4&view=decomposition&replicates=6&cards=bars",
    "view=importance&trees=8",
    "view=grow&cuts=all",
    "learner=line&penalty=1&penalty_kind=lasso&trees=4&cards=maps",
    *(f"learner={learner}&trees=4&cards=maps" for learner in LEARNERS if learner != "tree"),
)


def make_mixed_table(n_classes, seed, row_count=160, missing_rate=0.12):
    """Return binary, ordinal, nominal and continuous columns. A missing dose is informative."""
    rng = np.random.default_rng([seed, n_classes])
    X = np.column_stack(
        [
            rng.integers(2, size=row_count),
            rng.integers(3, size=row_count),
            rng.choice(len(_TOWN_PROBABILITIES), size=row_count, p=_TOWN_PROBABILITIES),
            rng.integers(20, 70, size=row_count),
            rng.normal(size=row_count).round(2),
        ]
    )
    is_missing = rng.random(X.shape) < missing_rate
    signal = X[:, 0] + 0.5 * X[:, 1] + X[:, 2] % 2 + X[:, 3] / 30 + 0.5 * X[:, 4] + 1.5 * is_missing[:, 4]
    y = (signal + 0.5 * rng.normal(size=row_count)).round(2)
    if n_classes:
        ranks = y.argsort(kind="stable").argsort()
        y = (ranks * n_classes // row_count).astype(float)
    classes = tuple(f"class {index}" for index in range(n_classes))
    return Table(np.where(is_missing, np.nan, X), y, _FEATURES, "outcome", classes)


def compute_results(n_classes, seed):
    """Return the numbers that a homework can ask for, of every model and learner on one table."""
    table = make_mixed_table(n_classes, seed, row_count=160 if seed % 2 else 400)
    column_count = len(_FEATURES) - seed % 4  # without the continuous columns, many neighbors are tied
    table = replace(table, X=table.X[:, :column_count].copy(), features=table.features[:column_count])
    results = {}
    for link in _LINKS:
        state = SessionState.create_strict(parse_link(f"{link}&seed={seed}"), table, LessonCatalog())
        results |= {f"{link}: {name}": value for name, value in compute_rendered_view(state).numbers.items()}
    return results
