"""Gradient boosting: each stage is a small tree, fitted to the residuals of the stages before it."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from scipy.special import expit, softmax

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DatasetInfo
from ensemble_lab.ensemble.base import Ensemble, EnsembleConfig, MemberFitter, draw_all_rows, predict_each
from ensemble_lab.ensemble.losses import LogLoss, SquaredErrorLoss
from ensemble_lab.ensemble.methods import ENSEMBLE_SETTINGS, EnsembleMethod, EnsembleParams
from ensemble_lab.estimators.base import FittedEstimator, Learner
from ensemble_lab.estimators.fitted import TargetEncoder
from ensemble_lab.estimators.tree.builder import TreeParams, create_tree_builder
from ensemble_lab.estimators.tree.encoding import InputEncoder
from ensemble_lab.estimators.tree.fitted_tree import FittedTree
from ensemble_lab.estimators.tree.learner import TreeLearner, quantize_targets
from ensemble_lab.metrics.task import Regression, Task
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.code import RANDOM_STATE, Code, write_call
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.random_state import RandomStream
from ensemble_lab.utils.setting import Declarations, Integer, Number, Section

_ABSENT_CLASS_LOG_ODDS = -40.0  # for a class that the training set lacks
_MIN_CURVATURE = 1e-150  # a leaf whose probabilities are all 0 or 1 takes no step
_LEARNING_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_TREE_OVERHEAD_SECONDS = 4e-4
_TREE_COST_FACTOR = 3  # the fit time of a boosted tree, relative to the learner's estimate
_TREE_OVERHEAD_BYTES = 1000


@dataclass(frozen=True)
class BoostingConfig(EnsembleConfig):
    """An additive ensemble: the members' predictions sum to the target value, or to the log-odds."""

    is_sequential = True
    learning_rate: float = 0.1

    def create_member_fitter(self, data: Dataset, sample: Sample, replicate_index: int) -> MemberFitter:
        return _StageFitter(self, data, sample).fit_stages

    def combine_predictions(self, data: Dataset, prediction_sum: Array, n_members: Array | int) -> Array:
        if not data.task.is_classification:
            return prediction_sum.copy()
        if data.task.is_multiclass:
            return np.asarray(softmax(prediction_sum, axis=-2))
        return np.asarray(expit(prediction_sum))

    def estimate_fit_seconds(self, n_rows: int, n_features: int, task: Task) -> float:
        learner_seconds = self.learner.estimate_fit_seconds(n_rows, n_features, task)
        tree_seconds = _TREE_OVERHEAD_SECONDS + _TREE_COST_FACTOR * learner_seconds
        return tree_seconds * task.n_outputs


class Boosting(EnsembleMethod):
    name = "boosting"
    label = "Boosting"
    color = "#8a5a00"
    settings: ClassVar[Declarations] = {
        **ENSEMBLE_SETTINGS,
        "boost_depth": Integer(
            default=3,
            bounds=(1, 100),
            page_bounds=(1, 10),
            sweep_values=(1, 2, 3, 4, 6, 8),
            label="Boosting depth",
            help="Depth of each tree. 1 is a stump",
            section=Section.MODELS,
            position=75,
        ),
        "learning_rate": Number(
            default=0.1,
            bounds=(0.001, 1),
            page_bounds=(0.01, 1),
            stops=_LEARNING_RATES,
            sweep_values=_LEARNING_RATES,
            label="Learning rate",
            help="Size of each boosting step",
            section=Section.MODELS,
            position=75,
        ),
    }
    sweeps = ("trees", "boost_depth", "learning_rate")
    is_average = False
    has_out_of_bag = False
    uses_learner = False

    def create_config(self, learner: Learner, params: EnsembleParams) -> EnsembleConfig:
        tree_learner = TreeLearner(max_depth=params.get_parameter("boost_depth"))
        return BoostingConfig(tree_learner, draw_all_rows, params.seed, params.get_parameter("learning_rate"))

    def describe(self, learner: Learner, n_members: int, params: EnsembleParams) -> str:
        depth = params.get_parameter("boost_depth")
        learning_rate = params.get_parameter("learning_rate")
        return f"{format_count(n_members, 'stage')} of depth {depth}, rate {learning_rate:g}"

    def write_code(
        self,
        learner: Learner,
        n_members: int,
        params: EnsembleParams,
        info: DatasetInfo,
        has_categories: bool,
    ) -> Code:
        imputer = write_call("sklearn.impute.SimpleImputer", strategy="median", add_indicator=True)
        estimator = write_call(
            f"sklearn.ensemble.GradientBoosting{info.task.estimator_suffix}",
            n_estimators=n_members,
            max_depth=params.get_parameter("boost_depth"),
            learning_rate=params.get_parameter("learning_rate"),
            random_state=RANDOM_STATE,
        )
        return write_call("sklearn.pipeline.make_pipeline", imputer, estimator)


BOOSTING = Boosting()


@dataclass(frozen=True)
class BoostingStage:
    """One member of a boosted ensemble."""

    trees: list[FittedTree]  # one tree, or one per class if there are three or more
    output_weights: Array  # (n_outputs, n_trees): the weight of each tree's value in each output
    initial_prediction: Array  # (n_outputs, 1): zeros, except in the first stage

    def predict_correction(self, inputs: Array) -> Array:
        """Return the weighted sum of the trees' values, with shape (n_outputs, n_points)."""
        tree_values = np.array([tree.predict(inputs)[0] for tree in self.trees]).reshape(-1, len(inputs))
        if self.output_weights.size == 1:
            return np.asarray(self.output_weights * tree_values)
        return np.asarray(self.output_weights @ tree_values)

    def predict(self, inputs: Array) -> Array:
        return np.asarray(self.initial_prediction + self.predict_correction(inputs))

    def compute_impurity_decrease(self, n_features: int) -> Array:
        """Return each feature's impurity decrease, summed over the trees."""
        return sum((tree.compute_impurity_decrease(n_features) for tree in self.trees), np.zeros(n_features))

    @property
    def n_nodes(self) -> int:
        return sum(tree.n_nodes for tree in self.trees)

    @property
    def nbytes(self) -> int:
        return sum(_TREE_OVERHEAD_BYTES + tree.nbytes for tree in self.trees)


class _StageFitter:
    """Friedman's gradient boosting on one training set, with squared error or log loss.

    Stages must be requested in order. The loop is not scikit-learn's own, whose sums round differently from
    one version to the next.
    """

    def __init__(self, ensemble_config: BoostingConfig, data: Dataset, sample: Sample) -> None:
        target_encoder = TargetEncoder.from_sample(data, sample)
        output_weights, self._initial_prediction = _compute_output_transform(target_encoder)
        self._output_weights = ensemble_config.learning_rate * output_weights
        self._config = ensemble_config
        self._inputs = sample.inputs
        self._input_encoder = InputEncoder(data, sample)
        y = target_encoder.y
        self._loss = LogLoss(y) if data.task.is_classification else SquaredErrorLoss(y)
        self._scores = self._loss.compute_initial_scores()

    def fit_stages(self, stage_indices: range) -> tuple[list[FittedEstimator], Array]:
        """Return the next stages and their sample counts, which are all 1."""
        stages: list[FittedEstimator] = []
        for stage_index in stage_indices:
            residuals = self._loss.compute_residuals(self._scores)
            trees = [
                self._fit_tree(stage_index, output_index, output_residuals)
                for output_index, output_residuals in enumerate(residuals)
            ]
            offset = self._initial_prediction if stage_index == 0 else np.zeros_like(self._initial_prediction)
            stages.append(BoostingStage(trees, self._output_weights, offset))
        return stages, draw_all_rows(len(self._inputs), (), stage_indices)

    def _fit_tree(self, stage_index: int, output_index: int, residuals: Array) -> FittedTree:
        """Fit a tree to one output's residuals, and add its predictions to that output's scores."""
        targets = quantize_targets(residuals)[:, None]
        encoding = self._input_encoder.fit(targets.T, np.ones(len(targets)))
        X = encoding(self._inputs)
        max_depth = cast(TreeLearner, self._config.learner).max_depth
        params = TreeParams(max_features=X.shape[1], max_depth=max_depth)
        seed = self._config.seed or 0
        bit_generator = RandomStream.FEATURES.create_bit_generator(seed, stage_index, output_index)
        random_state = np.random.RandomState(bit_generator)
        tree = create_tree_builder(params, targets.shape, Regression(), random_state).build(X, targets, None)

        # Each leaf takes one Newton step on the loss.
        leaves = tree.apply(X)
        gradients = np.bincount(leaves, residuals)
        curvatures = np.bincount(leaves, self._loss.compute_curvatures(residuals))
        leaf_values = np.zeros_like(gradients)
        np.divide(gradients, curvatures, out=leaf_values, where=curvatures > _MIN_CURVATURE)
        self._scores[output_index] += self._config.learning_rate * leaf_values[leaves]
        return FittedTree(tree, leaf_values[None], encoding)


def _compute_output_transform(encoder: TargetEncoder) -> tuple[Array, Array]:
    """Return the trees' weights, (n_outputs, n_trees), and the initial prediction, (n_outputs, 1).

    The initial prediction is the target's mean, or the log of the class priors. A class that the training
    set lacks has an output but no tree.
    """
    if not len(encoder.class_codes):
        target_mean = encoder.center + encoder.scale * encoder.y.mean()
        return np.array([[encoder.scale]]), np.array([[target_mean]])
    present_classes, class_counts = np.unique(encoder.y, return_counts=True)
    weights = np.eye(len(present_classes))
    if len(present_classes) <= 2:  # the first class is the reference, and has no tree
        weights = weights[:, 1:]
    weights = encoder.reorder_by_class(weights, present_classes)
    log_priors = np.log(class_counts / class_counts.sum())[:, None]
    log_priors = encoder.reorder_by_class(log_priors, present_classes, _ABSENT_CLASS_LOG_ODDS)
    if len(log_priors) == 2:  # the only output is the log-odds of class 1
        return weights[1:] - weights[:1], log_priors[1:] - log_priors[:1]
    return weights, log_priors


def compute_stage_residuals(ensemble: Ensemble, sample: Sample, n_stages: int) -> Array:
    """Return the residuals of `sample` before each stage, with shape (n_stages, n_outputs, n_rows)."""
    data = ensemble.data
    first_stage = cast(BoostingStage, ensemble.members[0])
    initial_scores = first_stage.initial_prediction.repeat(len(sample), axis=1)
    scores_after = np.cumsum(predict_each(ensemble.members[:n_stages], sample.inputs), axis=0)
    scores_before = np.concatenate([initial_scores[None], scores_after[:-1]])
    predictions = ensemble.ensemble_config.combine_predictions(data, scores_before, 1)
    return np.asarray(data.task.encode_targets(sample.y) - predictions)
