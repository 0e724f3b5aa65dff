"""The decision tree learner, which fits its trees with scikit-learn's builder."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.estimators.base import Fitter, Learner
from ensemble_lab.estimators.tree.builder import TreeParams, create_tree_builder
from ensemble_lab.estimators.tree.encoding import InputEncoder
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.metrics.task import Regression, Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import RANDOM_STATE, Code, write_call
from ensemble_lab.utils.setting import Declarations, Integer, Number, Section

# Squared error on class indicators is equivalent to the Gini criterion, and faster up to this many classes.
_MAX_INDICATOR_CLASSES = 3
_TARGET_PRECISION_BITS = 20
_CCP_ALPHAS = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


@dataclass(frozen=True)
class TreeLearner(Learner):
    name = "tree"
    label = "Tree"
    noun = "tree"
    settings: ClassVar[Declarations] = {
        "max_depth": Integer(
            default=None,
            none_text="none",
            bounds=(1, 1000),
            page_bounds=(1, 20),
            stops=(*range(1, 13), 15, 20, None),
            sweep_values=(1, 2, 3, 4, 6, 8, 12, None),
            label="Depth",
            help="The maximum depth of a tree",
            section=Section.MORE,
        ),
        "min_leaf": Integer(
            default=1,
            bounds=(1, 1_000_000),
            page_bounds=(1, 50),
            stops=(*range(1, 11), 15, 20, 30, 40, 50),
            sweep_values=(1, 2, 3, 5, 10, 20, 50),
            label="Leaf size",
            help="Minimum distinct points in a leaf",
            section=Section.MORE,
        ),
        "ccp_alpha": Number(
            default=0.0,
            bounds=(0, 1),
            stops=_CCP_ALPHAS,
            sweep_values=_CCP_ALPHAS,
            label="Pruning",
            help="Cost-complexity penalty per leaf",
            section=Section.MORE,
        ),
    }
    is_tree = True
    releases_gil = True

    max_features: int | None = None  # None: all features
    max_depth: int | None = None
    min_leaf: int = 1
    ccp_alpha: float = 0.0
    splitter: str = "best"  # or "random", for the random thresholds of extra trees

    def describe(self) -> str:
        limits = []
        if self.max_depth:
            limits.append(f"depth ≤ {self.max_depth}")
        if self.min_leaf > 1:
            limits.append(f"leaves ≥ {self.min_leaf}")
        if self.ccp_alpha:
            limits.append(f"pruned at {self.ccp_alpha:g}")
        return ", ".join(limits) or "fully grown"

    def write_estimator(self, info: DatasetInfo) -> Code:
        return self._write_call("sklearn.tree.DecisionTree", info)

    def write_scaling(self, info: DatasetInfo) -> list[Code]:
        return []

    def write_bagging(self, info: DatasetInfo, n_estimators: int, **keywords: float) -> Code:
        family = "RandomForest" if self.splitter == "best" else "ExtraTrees"
        return self._write_call(f"sklearn.ensemble.{family}", info, n_estimators, **keywords)

    def _write_call(
        self, class_prefix: str, info: DatasetInfo, *arguments: int, **ensemble_keywords: float
    ) -> Code:
        keywords: dict[str, Any] = {
            "max_features": self.max_features,
            "max_depth": self.max_depth,
            "min_samples_leaf": self.min_leaf,
            **ensemble_keywords,
        }
        if self.ccp_alpha:
            # The lab prunes a regression tree on the standardized target.
            scaling = "" if info.task.is_classification else " * data.train.y.var()"
            keywords["ccp_alpha"] = Code(f"{self.ccp_alpha}{scaling}")
        class_name = class_prefix + info.task.estimator_suffix
        return write_call(class_name, *arguments, **keywords, random_state=RANDOM_STATE)

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        depth = min(math.log2(n_rows + 1), self.max_depth or math.inf)
        pruning_seconds = 1e-4 + 2e-9 * n_rows**2 if self.ccp_alpha else 0
        return 1e-4 + 3e-8 * n_rows * depth * (self.max_features or n_features) + pruning_seconds

    def create_fitter(self, data: Dataset, sample: Sample, bit_generator: np.random.PCG64) -> Fitter:
        return _TreeFitter(self, data, sample, bit_generator).fit


def quantize_targets(y: Array) -> Array:
    """Round `y` to multiples of a power of two near a millionth of its median magnitude.

    Sums of the result are exact. Otherwise rounding errors, which differ between machines and versions of
    scikit-learn, would decide the frequent ties between features for the best split.
    """
    magnitudes = np.abs(y[y != 0])
    step = 1.0
    if len(magnitudes):
        median_exponent = np.rint(np.log2(np.median(magnitudes)))
        step = 2.0 ** (median_exponent - _TARGET_PRECISION_BITS)
    return np.asarray(np.rint(y / step) * step)


class _TreeFitter:
    """Fit trees to one training set. The constructor does all the work that does not depend on `counts`."""

    def __init__(
        self, learner: TreeLearner, data: Dataset, sample: Sample, bit_generator: np.random.PCG64
    ) -> None:
        self._task = data.task
        self._X = sample.inputs
        n_features = self._X.shape[1]
        if data.task.is_classification:
            y = data.encoder.encode_labels(sample.y)
            self._class_codes = data.encoder.encode_labels(np.arange(float(data.n_classes))).astype(int)
        else:
            y, self._center, self._scale = data.encoder.standardize_target(sample.y)
            if n_features > 1:
                y = quantize_targets(y)
        self._targets = data.task.encode_targets(y)  # shape (n_outputs, n_rows)
        self._encoder = InputEncoder(data, sample, learner.min_leaf)

        self._uses_gini = data.n_classes > _MAX_INDICATOR_CLASSES
        self._y = np.array(y[:, None] if self._uses_gini else self._targets.T, dtype=float, order="C")
        ccp_alpha = learner.ccp_alpha
        if data.task.is_classification and not self._uses_gini:
            # The indicators' mean squared error is the Gini impurity divided by the number of classes.
            ccp_alpha /= data.n_classes
        params = TreeParams(
            max_features=learner.max_features or n_features,
            max_depth=learner.max_depth,
            min_samples_leaf=learner.min_leaf,
            ccp_alpha=ccp_alpha,
            splitter=learner.splitter,
        )
        tree_task = data.task if self._uses_gini else Regression()
        random_state = np.random.RandomState(bit_generator)
        self._builder = create_tree_builder(params, self._y.shape, tree_task, random_state)

    def fit(self, counts: Array) -> FittedTree:
        encoding = self._encoder.fit(self._targets, counts)
        built_tree = self._builder.build(encoding(self._X), self._y, counts.astype(float))
        node_values = built_tree.nodes.value  # shape (n_nodes, n_outputs, n_classes or 1)
        if self._uses_gini:
            return FittedTree(built_tree, node_values[:, 0].T, encoding, self._class_codes)
        return FittedTree(built_tree, self._decode_values(node_values[:, :, 0].T), encoding)

    def _decode_values(self, values: Array) -> Array:
        """Convert `values`, of shape (n_outputs, n_nodes), to the dataset's unit or order of classes."""
        if not self._task.is_classification:
            return np.asarray(self._center + self._scale * values)
        if self._task.is_multiclass:
            return np.asarray(values[self._class_codes])
        # The single output is the probability of code 1, which the encoder may have given to either class.
        return values if self._class_codes[1] else 1 - values
