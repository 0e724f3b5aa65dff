"""Grow one decision tree split by split on a small sample, and measure its instability."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from numbers import Integral

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.definition import DataConfig, DatasetInfo
from ensemble_lab.datasets.registry import DATASETS, get_dataset_info
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.estimators.tree.moves import Move, parse_moves
from ensemble_lab.estimators.tree.splits import Split, format_splits
from ensemble_lab.estimators.tree.stepwise import StepwiseNode, StepwiseTree
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments import cached
from ensemble_lab.experiments.config import UserData, create_experiment_config
from ensemble_lab.experiments.results import Result, Summary
from ensemble_lab.experiments.validation_curve import compute_mean_loss, is_much_worse
from ensemble_lab.metrics.scoring import compute_decision_probabilities
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.formatting import format_count, format_number, quote_text
from ensemble_lab.utils.random_state import RandomStream

N_CHANGED_POINTS = 3  # the number of rows that a perturbation replaces
MAX_SAMPLE_SIZE = 1000
_DEFAULT_SAMPLE_SIZE = 24
_N_RESERVE_ROWS = 300  # rows outside the sample, from which a perturbation draws the replacements
_SPLITS_PER_STEP = 25


def get_sample_size(sample: int, settings: Settings, info: DatasetInfo) -> int:
    """Return the number of rows to grow the tree on.

    `sample=0` selects the default: all points of a drawing, `settings.n` if it was changed for synthetic
    data, and otherwise 24.
    """
    if info.is_synthetic:
        has_default_n = settings.n == Settings().n
        default_size = _DEFAULT_SAMPLE_SIZE if has_default_n else min(settings.n, MAX_SAMPLE_SIZE)
        return int(sample or default_size)
    default_size = info.n_train_rows if DATASETS[settings.dataset].is_drawn else _DEFAULT_SAMPLE_SIZE
    return int(min(sample or default_size, info.n_train_rows))


@dataclass(frozen=True)
class GrowConfig:
    """Everything that determines a `GrowResult`."""

    data: DataConfig
    n_rows: int
    learner: TreeLearner
    seed: int
    moves: tuple[Move, ...]
    perturbation_seed: int = 0  # 0 leaves the sample unchanged

    @classmethod
    def from_settings(cls, settings: Settings, user_data: UserData, sample: int, cuts: str) -> GrowConfig:
        """Validate the arguments of `grow`. Without `max_features`, a split considers every feature."""
        if not isinstance(sample, Integral) or not 0 <= sample <= MAX_SAMPLE_SIZE:
            raise InputError(
                f"sample must be a whole number up to {MAX_SAMPLE_SIZE:,}, not {quote_text(str(sample))}."
            )
        if not isinstance(cuts, str):
            raise InputError(f'cuts must be text, such as "best,best" or "all", not {quote_text(str(cuts))}.')
        config = create_experiment_config(settings, user_data)
        if not config.learner.is_tree:
            raise InputError("Only learner=tree can be grown split by split. Leave out learner.")

        info = get_dataset_info(config.data)
        n_rows = get_sample_size(sample, settings, info)
        data_config = replace(config.data, n=n_rows + _N_RESERVE_ROWS) if info.is_synthetic else config.data
        samples_features = 0 < (settings.max_features or 0) < config.n_features
        max_features = config.max_features if samples_features else None
        learner = TreeLearner(max_features, settings.max_depth, settings.min_leaf)
        return cls(data_config, n_rows, learner, settings.tree_seed, parse_moves(cuts))


class GrowResult(Result):
    """The result of `grow`: a tree and its scores after each split. `data.train` holds only the sample."""

    def __init__(self, cache: LRUCache, config: GrowConfig) -> None:
        full_data = cached.get_dataset(cache, config.data)
        if full_data.generator:
            row_order = np.arange(len(full_data.train))
        else:
            row_order = _shuffle_stratified(full_data, config.data.seed)
        sample = full_data.train.take(row_order[: config.n_rows])

        self.changed_rows = np.empty(0, dtype=int)  # the indices of the rows that the perturbation replaced
        if config.perturbation_seed:
            reserve_indices = row_order[config.n_rows :][:_N_RESERVE_ROWS]
            has_reserve = len(reserve_indices) >= N_CHANGED_POINTS
            reserve = full_data.train.take(reserve_indices) if has_reserve else full_data.test
            sample, self.changed_rows = _perturb_sample(sample, reserve, config.perturbation_seed)

        self.config = config
        self.data = replace(full_data, train=sample)
        self.dependencies = (full_data,)
        self.tree = StepwiseTree(self.data, config.learner, config.seed)
        self._best_excluded_splits: dict[StepwiseNode, Split | None] = {}
        self._pending_moves = self.tree.apply_moves(config.moves)

    @classmethod
    def from_cache(cls, cache: LRUCache, config: GrowConfig) -> GrowResult:
        return cache.get_or_create(config, lambda: cls(cache, config))

    def fit_incrementally(self) -> Iterator[float]:
        """Apply the moves, and yield the approximate fraction done. Exhaust this before reading results."""
        for _ in self._pending_moves:
            n_splits = len(self.tree.split_nodes)
            if n_splits % _SPLITS_PER_STEP == 0:
                yield n_splits / self.config.n_rows

    @cached_property
    def train_scores(self) -> Array:
        """The training scores by number of splits, from 0."""
        return self._compute_staged_scores(self.data.train)

    @cached_property
    def test_scores(self) -> Array:
        """The test scores by number of splits, from 0."""
        return self._compute_staged_scores(self.data.test)

    @property
    def best_split_count(self) -> int:
        """The smallest number of splits that reaches the best test score."""
        return int(np.argmin(self.data.task.score_to_error(self.test_scores)))

    @cached_property
    def overfits(self) -> bool:
        """Whether the final test score is significantly worse than the best."""
        test = self.data.test
        staged_predictions = self.tree.staged_predict(test.inputs)
        best_predictions = next(islice(staged_predictions, self.best_split_count, None))
        best_losses = self.data.task.compute_losses(best_predictions, test.y)
        final_losses = self.data.task.compute_losses(self.tree.predict(test.inputs), test.y)
        return is_much_worse(final_losses, best_losses, self.data)

    @cached_property
    def rules(self) -> list[str]:
        """The splits as text, in the order in which they were made."""
        return format_splits(self.data, self.tree.order, self._list_splits())

    @property
    def nbytes(self) -> int:
        return self.tree.nbytes + self.data.train.nbytes

    def find_best_excluded_split(self, node: StepwiseNode) -> Split | None:
        """Return the best split on the features that `max_features` excluded at `node`."""
        if node not in self._best_excluded_splits:
            excluded_features = self.tree.list_excluded_features(node)
            self._best_excluded_splits[node] = self.tree.find_best_split(node, excluded_features)
        return self._best_excluded_splits[node]

    def create_perturbed_pair(self, perturbation_seed: int) -> tuple[GrowConfig, GrowConfig]:
        """Return the configurations of a tree on this sample and of a tree on a perturbed sample.

        Both take the best splits, so that only their data differs. They have as many splits as this tree,
        or are fully grown if this tree has no split or is fully grown.
        """
        n_splits = len(self.tree.split_nodes)
        is_partly_grown = n_splits > 0 and bool(self.tree.splittable_leaves)
        moves = (Move("best"),) * n_splits if is_partly_grown else (Move("all"),)
        original_config = replace(self.config, moves=moves)
        return original_config, replace(original_config, perturbation_seed=perturbation_seed)

    def summary(self) -> Summary:
        """Return the size, rules and scores of the tree as plain values.

        Returns
        -------
        dict
            `splits`, `leaves` and `depth` give its size, and `rules` its splits in order. `train` and `test`
            list the scores from the root alone to the last split, and `tree` holds the final ones.
            `best_splits` is the smallest number of splits that reaches the best test score.

        Examples
        --------
        >>> import ensemble_lab as lab
        >>> summary = lab.grow(dataset="circles", cuts="best,best").summary()
        >>> summary["splits"], summary["leaves"], len(summary["test"])
        (2, 3, 3)
        """
        tree = self.tree
        excess_impurity = sum(
            node.split.impurity - node.best_split.impurity
            for node in tree.split_nodes
            if node.split and node.best_split
        )
        return {
            "dataset": self.data.name,
            "metric": self.data.task.metric,
            "sample": len(self.data.train),
            "splits": len(tree.split_nodes),
            "leaves": len(tree.split_nodes) + 1,
            "depth": max(len(node.path) for node in tree.nodes),
            "open_leaves": len(tree.splittable_leaves),
            "best_splits": self.best_split_count,
            "missed": excess_impurity,
            "tree": {
                "train": float(self.train_scores[-1]),
                "test": float(self.test_scores[-1]),
                "best_test": float(self.test_scores[self.best_split_count]),
            },
            "rules": self.rules,
            "train": self.train_scores.tolist(),
            "test": self.test_scores.tolist(),
            "notes": self.list_notes(),
        }

    def format_caption(self) -> str:
        score_name = self.data.task.score_display.name
        sample_size = format_count(len(self.data.train), "row")
        return f"{self.data.name}: one tree on {sample_size}, and its {score_name}"

    def create_table(self) -> list[list[str]]:
        format_score = self.data.task.format_score
        labels = ["No split", *(f"{number}. {rule}" for number, rule in enumerate(self.rules, 1))]
        impurities = [self.tree.nodes[0].impurity, *(split.impurity for split in self._list_splits())]
        stages = zip(labels, impurities, self.train_scores, self.test_scores, strict=True)
        rows = [["", "Impurity of its sides", "Training", "Test"]]
        for label, impurity, train_score, test_score in stages:
            rows.append([label, format_number(impurity), format_score(train_score), format_score(test_score)])
        return rows

    def _list_splits(self) -> list[Split]:
        return [node.split for node in self.tree.split_nodes if node.split]

    def _compute_staged_scores(self, sample: Sample) -> Array:
        task = self.data.task
        errors = [
            compute_mean_loss(task.compute_losses(predictions, sample.y), self.data)
            for predictions in self.tree.staged_predict(sample.inputs)
        ]
        return task.error_to_score(np.array(errors))


def compute_disagreement(first: GrowResult, second: GrowResult) -> float:
    """Return the fraction of test points that two trees classify differently, or their RMS difference."""
    X = first.data.test.inputs
    first_predictions = first.tree.predict(X)
    second_predictions = second.tree.predict(X)
    if first.data.task.is_classification:
        first_decisions = compute_decision_probabilities(first_predictions)
        second_decisions = compute_decision_probabilities(second_predictions)
        return float((first_decisions != second_decisions).any(axis=0).mean())
    return float(np.sqrt(((first_predictions - second_predictions) ** 2).mean()))


def _shuffle_stratified(data: Dataset, seed: int) -> Array:
    """Return a permutation of the training rows in which every prefix has the overall class proportions."""
    row_order = RandomStream.SHUFFLE.create_generator(seed).permutation(len(data.train))
    labels = data.train.y[row_order]
    relative_ranks = np.zeros(len(row_order))  # within the row's class, from 0 to 1
    for class_index in range(data.n_classes):
        is_in_class = labels == class_index
        class_size = int(np.count_nonzero(is_in_class))
        relative_ranks[is_in_class] = np.arange(class_size) / max(class_size, 1)
    return row_order[np.argsort(relative_ranks, kind="stable")]


def _perturb_sample(sample: Sample, reserve: Sample, seed: int) -> tuple[Sample, Array]:
    """Replace a few random rows of `sample` with rows of `reserve`. Also return the replaced indices."""
    rng = RandomStream.TRAINING.create_generator(seed)
    n_changed = min(N_CHANGED_POINTS, len(reserve), len(sample))
    changed_indices = rng.choice(len(sample), n_changed, replace=False)
    reserve_indices = rng.choice(len(reserve), n_changed, replace=False)

    X, y, encoded_X = sample.X.copy(), sample.y.copy(), sample.inputs.copy()
    X[changed_indices] = reserve.X[reserve_indices]
    y[changed_indices] = reserve.y[reserve_indices]
    encoded_X[changed_indices] = reserve.inputs[reserve_indices]
    return Sample(X, y, encoded_X=encoded_X), changed_indices
