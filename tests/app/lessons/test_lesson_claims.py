"""Verify the claims in each built-in lesson step against the numbers computed at its settings."""

import math
import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pytest

from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.assets import STATIC_DIRECTORY
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.lessons.evaluation import evaluate_challenge
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewRequest, split_names

CACHE = LRUCache(1e9)
BUILT_IN_LESSON_NAMES = [
    path.stem.split("-", 1)[1] for path in sorted((STATIC_DIRECTORY / "lessons").glob("[0-9]*.toml"))
]
STEP_NUMBERS = {
    (lesson.name, step.title): number
    for lesson in read_catalog().lessons
    if lesson.name in BUILT_IN_LESSON_NAMES
    for number, step in enumerate(lesson.steps, 1)
}
CLAIM_CHECKS: dict[tuple[str, str], Callable] = {}


class ComputedStep:
    """A lesson step with its computed view. `changes` override its settings. Index it by a number's name."""

    def __init__(self, lesson, title, **changes):
        self._step_key = (lesson, title)
        self._changes = changes
        query = {"lesson": lesson, "step": STEP_NUMBERS[lesson, title]} | changes
        self.state = SessionState({key: str(value) for key, value in query.items()})
        assert not self.state.notices
        self.step = self.state.step
        self.values = self.state.settings.to_dict()

    def with_settings(self, **changes):
        return ComputedStep(*self._step_key, **self._changes | changes)

    @cached_property
    def view_model(self):
        *_, last_step = VIEWS[self.values["view"]].compute_steps(
            TaskContext(CACHE), ViewRequest.from_settings(self.state.settings)
        )
        return last_step.build_view_model()

    @cached_property
    def run(self):
        run = CompareRun.from_cache(CACHE, create_experiment_config(self.state.settings, None))
        list(run.fit_incrementally(self.values["trees"]))
        return run

    def __getitem__(self, name):
        return self.view_model.numbers[name]

    def format_error_rate(self, name, decimals=1):
        return f"{1 - self[name]:.{decimals}%}"

    def get_chart(self, name):
        """Return the columns of the card `name`, which must be visible in the step."""
        card = next(card for card in self.view_model.cards if card.name == name)
        assert (card.group or card.name) in split_names(self.values["cards"])
        return {key: np.asarray(column) for key, column in card.numbers().items()}

    def get_members(self, model):
        return self.run.ensembles[MODELS[model]].members[: self.values["trees"]]

    def get_sample_counts(self):
        return self.run.ensembles[MODELS["bagging"]].get_sample_counts(0, self.values["trees"])

    def compute_member_accuracy(self, model):
        test = self.run.data.test
        return np.mean([(member.predict(test.X)[0] > 0.5) == test.y for member in self.get_members(model)])

    def assert_text_contains(self, *phrases):
        text = " ".join((self.step.text, self.step.prompt, self.step.explanation))
        for phrase in phrases:
            assert phrase in text

    @property
    def correct_choice(self):
        return self.step.choices[self.step.answer - 1]

    @property
    def is_passed(self):
        return evaluate_challenge(self.step, self.state.resolved, self.view_model.numbers).is_passed


def register_claim(lesson, title):
    """Return a decorator that registers the check of one step for `test_step_claims_hold`."""

    def register_check(check):
        CLAIM_CHECKS[lesson, title] = check
        return check

    return register_check


def test_all_lessons_load():
    assert read_catalog().errors == ()
    assert BUILT_IN_LESSON_NAMES == [
        "growing",
        "one-model",
        "bootstrap",
        "bagging",
        "floor",
        "forests",
        "failures",
    ]


def test_every_step_has_a_registered_check():
    assert set(CLAIM_CHECKS) == set(STEP_NUMBERS)
    assert len(STEP_NUMBERS) == sum(
        len(lesson.steps) for lesson in read_catalog().lessons if lesson.name in BUILT_IN_LESSON_NAMES
    )


def test_every_lesson_ends_with_an_explained_question():
    last_steps = [
        lesson.steps[-1] for lesson in read_catalog().lessons if lesson.name in BUILT_IN_LESSON_NAMES
    ]
    assert [(bool(step.choices), bool(step.explanation)) for step in last_steps] == [(True, True)] * 7


def test_every_step_shows_errors_and_only_its_own_controls():
    for step in (
        step for name in (*BUILT_IN_LESSON_NAMES, "core") for step in read_catalog().find_lesson(name).steps
    ):
        assert step.controls is not None and len(step.controls) <= 3
        assert "accuracy" not in f"{step.text} {step.prompt} {step.explanation}"


def test_core_steps_quote_only_numbers_from_their_source_steps():
    def extract_numbers(step):
        return set(re.findall(r"\d+(?:\.\d+)?", f"{step.text} {step.explanation}"))

    sources = [step for name in BUILT_IN_LESSON_NAMES for step in read_catalog().find_lesson(name).steps]
    for step in read_catalog().find_lesson("core").steps:
        [source] = [
            candidate
            for candidate in sources
            if (candidate.values, candidate.prompt) == (step.values, step.prompt)
        ]
        assert extract_numbers(step) <= extract_numbers(source) | {
            str(value) for value in step.values.values()
        }


@pytest.mark.parametrize(("lesson", "title"), STEP_NUMBERS)
def test_step_claims_hold(lesson, title):
    computed = ComputedStep(lesson, title)
    if computed.step.kind == "challenge":
        assert not computed.is_passed
    CLAIM_CHECKS[lesson, title](computed)


@register_claim("growing", "A tree asks questions")
def check_root_split_covers_all_points(computed):
    computed.assert_text_contains(f"{sum(computed.view_model.cards[1].diagram.counts)} points")
    assert computed["splits"] == 1


@register_claim("growing", "Where would you cut?")
def check_only_lowest_impurity_split_passes(computed):
    splits = [
        computed.with_settings(cut=f"1-{feature}-{position}")
        for feature in (1, 2)
        for position in range(1, 24)
    ]
    min_impurity = min(split["yours"] for split in splits)
    assert [split.is_passed for split in splits] == [
        split["yours"] == pytest.approx(min_impurity) for split in splits
    ]
    assert (
        computed.with_settings(cuts="best").is_passed
        and not computed.with_settings(cuts="1-1-5,best").is_passed
    )


@register_claim("growing", "Then again, and again")
def check_four_best_splits_pass(computed):
    assert computed.with_settings(cuts="best,best,best,best").is_passed
    assert computed.with_settings(cuts="all")["tree.train"] == 1


@register_claim("growing", "Overfitting")
def check_full_tree_overfits(computed):
    two_splits = computed.with_settings(cuts="best,best")
    computed.assert_text_contains(
        f"gets {two_splits.format_error_rate('tree.test', 0)} of new",
        f"rises to {computed.format_error_rate('tree.test', 0)}",
    )
    assert (computed["tree.train"], computed.correct_choice) == (1, "It rises")


@register_claim("growing", "Underfitting")
def check_only_intermediate_depths_pass(computed):
    computed.assert_text_contains(f"{computed.values['n']} points")
    variants = [computed.with_settings(max_depth=depth) for depth in (*range(1, 13), "none")]
    is_passed = [variant.is_passed for variant in variants]
    assert any(is_passed) and not is_passed[0] and not is_passed[-1]
    train_errors = [variant["fit.train_error"] for variant in variants]
    assert train_errors == sorted(train_errors, reverse=True) and train_errors[0] > 0.15


@register_claim("growing", "Change three points")
def check_perturbed_tree_disagrees(computed):
    assert computed["twin.disagreement"] > 0.2
    assert computed.correct_choice.startswith("Whole regions")


@register_claim("growing", "Check: a perfect score")
def check_zero_training_error_needs_excess_splits(computed):
    assert (computed["splits"], computed["best_splits"], computed["tree.train"]) == (8, 2, 1)
    assert computed.correct_choice.startswith("Very little")


@register_claim("one-model", "Learning from dots")
def check_linear_fit_error_and_noise(computed):
    computed.assert_text_contains(
        f"{len(computed.run.data.train)} dots",
        f"here {computed['tree.test']:.2f}",
        f"score {computed['best']:.2f}",
    )
    assert computed.values["learner"] == "line"


@register_claim("one-model", "Bias: always the same miss")
def check_linear_model_is_dominated_by_bias(computed):
    computed.assert_text_contains(f"{computed['replicates']} fresh")
    assert computed["tree.bias2"] > 8 * computed["tree.variance"]
    assert computed.correct_choice.startswith("No")


@register_claim("one-model", "Variance: a new miss each time")
def check_full_tree_is_dominated_by_variance(computed):
    computed.assert_text_contains(f"{computed['replicates']} trees")
    assert computed.with_settings(view="compare", cards="")["tree.train"] == pytest.approx(0, abs=1e-9)
    assert computed["tree.bias2"] < 0.005
    assert computed["tree.variance"] > 0.08
    assert computed.correct_choice.startswith("Each jumpy")


@register_claim("one-model", "The dartboard")
def check_tree_scatters_and_linear_model_is_offset(computed):
    tree, line = (
        variant.get_chart("darts-tree") for variant in (computed, computed.with_settings(learner="line"))
    )
    for column in ("miss at A", "miss at B"):
        assert abs(tree[column].mean()) < tree[column].std() / 3
        assert abs(line[column].mean()) > 3 * line[column].std()
        assert line[column].std() < tree[column].std() / 2


@register_claim("one-model", "Trading one for the other")
def check_error_is_u_shaped_in_degree(computed):
    curve = computed.get_chart("tradeoff")
    best_index = curve["Error"].argmin()
    computed.assert_text_contains(f"lowest at degree {curve['degree'][best_index]}.")
    assert curve["Bias²"][best_index] < curve["Bias²"][0] / 10
    assert curve["Variance"][-1] > 8 * curve["Error"][best_index]  # the top of the chart
    assert computed.correct_choice == "It falls, then rises"


@register_claim("one-model", "Tame a tree")
def check_only_depth_three_passes(computed):
    computed.assert_text_contains(f"error of {computed['tree.error']:.2f}", "Depth 3 does it")
    assert computed["tree.variance"] / computed["tree.error"] == pytest.approx(0.5, abs=0.03)
    by_depth = {depth: computed.with_settings(max_depth=depth) for depth in range(1, 7)}
    assert [depth for depth, variant in by_depth.items() if variant.is_passed] == [3]
    assert by_depth[2]["tree.bias2"] > by_depth[3]["tree.bias2"]
    assert by_depth[4]["tree.variance"] > by_depth[3]["tree.variance"]


@register_claim("one-model", "Check: what cannot be removed?")
def check_noise_is_independent_of_learner(computed):
    for learner in ("line", "polynomial", "tree"):
        computed.assert_text_contains(
            f"it is {computed.with_settings(learner=learner)['tree.noise']:.2f} for"
        )
    assert computed.correct_choice == "Noise"


@register_claim("bootstrap", "New sets from an old one")
def check_bootstrap_sample_omits_rows(computed):
    fully_drawn = computed.with_settings(drawn=10)
    computed.assert_text_contains(
        f"{fully_drawn['distinct'] + fully_drawn['left_out']} rows", f"{fully_drawn['drawn']} times"
    )
    assert computed["drawn"] == 0
    assert fully_drawn["left_out"] > 0


@register_claim("bootstrap", "How many rows get picked?")
def check_unique_fraction_is_about_two_thirds(computed):
    sample_counts = computed.get_chart("matrix")["tree 1"]
    computed.assert_text_contains(
        f"{len(sample_counts)} rows", f"{sample_counts.sum()} picks", f"{computed['distinct_share']:.1%}"
    )
    assert computed["distinct_share"] == pytest.approx(2 / 3, abs=0.05)
    assert computed.correct_choice == "About two thirds"


@register_claim("bootstrap", "Why 63.2%?")
def check_unique_fraction_is_independent_of_row_count(computed):
    computed.assert_text_contains(
        f"{computed.get_sample_counts().shape[1]:,} rows", f"{1 / math.e:.1%}", f"{1 - 1 / math.e:.1%}"
    )
    assert computed["distinct_share"] == pytest.approx(1 - 1 / math.e, abs=0.003)
    assert computed["distinct_share"] == pytest.approx(
        computed.with_settings(n=250)["distinct_share"], abs=0.01
    )
    assert computed.correct_choice == "It stays about the same"


@register_claim("bootstrap", "Fair judges")
def check_mean_oob_tree_count(computed):
    oob_tree_counts = (computed.get_sample_counts() == 0).sum(axis=0)
    computed.assert_text_contains(f"Of {len(computed.get_sample_counts())} trees")
    assert computed.correct_choice == f"{oob_tree_counts.mean():.0f}"
    assert 2 < oob_tree_counts.std() < 5
    assert abs(oob_tree_counts[computed.values["row"] - 1] - 22) <= 4


@register_claim("bootstrap", "A test set for free")
def check_oob_error_approximates_test_error(computed):
    assert computed["bagging.train"] == 1
    computed.assert_text_contains(
        f"It is {1 - computed['bagging.oob']:.1%}", f"test error is {1 - computed['bagging.test']:.1%}"
    )
    computed.assert_text_contains(
        f"{len(computed.run.data.test):,} new points", f"{len(computed.run.data.train)} rows"
    )
    final_scores = {
        key: column[computed.values["trees"] - 1] for key, column in computed.get_chart("oob").items()
    }
    assert final_scores["low"] < final_scores["test"] < final_scores["high"]
    assert computed.correct_choice == "Close to the test error"


@register_claim("bootstrap", "Check: the sample and the rest")
def check_oob_rows_estimate_test_score(computed):
    assert computed.correct_choice == f"About {computed['distinct_share']:.0%}; the rest tests the tree"
    computed.assert_text_contains(f"hollow {1 - computed['distinct_share']:.0%}")
    assert computed["bagging.oob"] == pytest.approx(computed["bagging.test"], abs=0.02)


@register_claim("bagging", "Five trees vote")
def check_dissenting_votes_range_from_zero_to_two(computed):
    dissent_counts = [computed.with_settings(voted=5, spot_x=x / 20)["votes.against"] for x in range(21)]
    assert (min(dissent_counts), max(dissent_counts)) == (0, 2)


@register_claim("bagging", "Sixty trees vote")
def check_bagging_error_beats_single_tree(computed):
    computed.assert_text_contains(
        f"gets {computed.format_error_rate('tree.test')} of",
        f"gets {computed.format_error_rate('best')} wrong",
    )
    computed.assert_text_contains(f"{computed['trees']} bootstrap")
    assert 0 < computed["tree.test"] - computed.compute_member_accuracy("bagging") < 0.03
    assert computed.correct_choice == f"About {computed.format_error_rate('bagging.test', 0)}"


@register_claim("bagging", "What did the vote remove?")
def check_bagging_halves_variance(computed):
    computed.assert_text_contains(
        f"from {computed['tree.variance']:.3f} to {computed['bagging.variance']:.3f}"
    )
    assert computed["bagging.variance"] / computed["tree.variance"] == pytest.approx(0.5, abs=0.03)
    assert max(computed["tree.bias2"], computed["bagging.bias2"]) < 0.005
    assert computed.correct_choice == "Variance"


@register_claim("bagging", "Now bag a line")
def check_bagging_leaves_linear_model_unchanged(computed):
    computed.assert_text_contains(
        *(f"{computed[f'{model}.error']:.2f} before and after" for model in ("tree", "bagging"))
    )
    assert computed["bagging.bias2"] == pytest.approx(computed["tree.bias2"], rel=0.01)
    assert computed["bagging.bias2"] > computed["bagging.error"] / 2
    assert computed.correct_choice == "Almost nothing"


@register_claim("bagging", "A small committee")
def check_twenty_trees_reach_the_plateau(computed):
    assert computed.with_settings(trees=20).is_passed
    feedback = evaluate_challenge(computed.step, computed.state.resolved, computed.view_model.numbers).text
    assert (
        f"bagging's test error is {computed.format_error_rate('bagging.test')}; the goal is at most 15.0%"
        in feedback
    )
    assert not computed.with_settings(trees=60).is_passed
    curve = 1 - computed.with_settings(trees=60).get_chart("curves")["bagging"][:60].astype(float)
    assert curve[9] - curve[0] > (curve[-1] - curve[0]) / 2
    assert np.ptp(curve[19:]) < 0.015


@register_claim("bagging", "Check: tree or line?")
def check_bagging_helps_only_high_variance_learner(computed):
    line = computed.with_settings(learner="line")
    assert computed["tree.bias2"] < line["tree.bias2"]
    assert computed["tree.variance"] > 4 * line["tree.variance"]
    assert computed["tree.error"] - computed["bagging.error"] > 0.04
    assert abs(line["tree.error"] - line["bagging.error"]) < 0.002
    assert computed.correct_choice.startswith("A tree changes a lot")


@register_claim("floor", "Four hundred more")
def check_error_plateaus_after_sixty_trees(computed):
    score_at_sixty = computed.with_settings(trees=60)["bagging.test"]
    computed.assert_text_contains(
        f"from {computed.format_error_rate('tree.test')} to {1 - score_at_sixty:.1%}",
        f"add {computed['trees'] - 60} more",
    )
    computed.assert_text_contains(f"gain of {100 * (score_at_sixty - computed['tree.test']):.1f} points")
    computed.assert_text_contains(
        f"With {computed['trees']} trees it is {computed.format_error_rate('bagging.test')}"
    )
    assert 0 <= computed["bagging.test"] - score_at_sixty < 0.005
    assert computed["best"] - computed["bagging.test"] > 0.02
    assert computed.correct_choice == "Less than half a point"


@register_claim("floor", "If the trees were strangers")
def check_uncorrelated_variance_is_inverse_in_tree_count(computed):
    assert float(computed.correct_choice) == pytest.approx(computed["whatif"])
    assert computed.with_settings(whatif_trees=500)["whatif"] == pytest.approx(1 / 500)


@register_claim("floor", "But they share their data")
def check_variance_converges_to_floor(computed):
    computed.assert_text_contains(f"ρ = {computed['bagging.rho']:.2f}")
    measured = computed.get_chart("variance")["bagging measured"]
    assert measured[-1] == pytest.approx(computed["bagging.rho"] * computed["bagging.sigma2"], rel=0.06)
    assert measured[-1] / measured[0] == pytest.approx(0.25, abs=0.04)
    assert computed.correct_choice == "Level off above zero"


@register_claim("floor", "Break through the floor")
def check_only_lower_correlation_passes(computed):
    computed.assert_text_contains(
        f"ρ = {computed.values['whatif_rho']:g} and σ² = {computed.values['whatif_sigma2']:g}"
    )
    assert computed.with_settings(whatif_trees=500)["whatif"] > 0.3
    assert computed.with_settings(whatif_rho=0.05).is_passed
    assert not computed.with_settings(whatif_sigma2=0.05).is_passed


@register_claim("floor", "Check: twenty models")
def check_variance_of_twenty_models(computed):
    variance = computed.with_settings(whatif_trees=20)["whatif"]
    assert float(computed.correct_choice) == pytest.approx(variance)
    computed.assert_text_contains(f"make {variance:.3f}")


@register_claim("floor", "Check: endless models")
def check_variance_limit_equals_floor(computed):
    assert float(computed.correct_choice) == pytest.approx(
        computed.with_settings(whatif_trees=500)["whatif"], abs=0.002
    )
    computed.assert_text_contains(f"within {computed['whatif'] - float(computed.correct_choice):.3f}")


@register_claim("floor", "Check: a jury")
def check_correlated_jurors_gain_little(computed):
    computed.assert_text_contains(
        f"{computed.values['jury_size']} jurors is wrong {1 - computed.values['jury_skill']:.0%}"
    )
    correlated = computed
    independent = computed.with_settings(jury_alike=0)
    computed.assert_text_contains(
        f"only {independent.format_error_rate('jury.accuracy', 0)} of",
        f"wrong {correlated.format_error_rate('jury.accuracy', 0)} of",
    )
    assert correlated["jury.accuracy"] - correlated.with_settings(jury_size=25)["jury.accuracy"] < 0.02
    assert computed.correct_choice.startswith("The majority errs far more")


@register_claim("forests", "Hiding features")
def check_root_feature_frequency_follows_max_features(computed):
    n_features = computed.state.resolved.info.n_features
    max_features = computed.values["max_features"]
    computed.assert_text_contains(
        f"Of {n_features} columns", f"m = {max_features},", f"{max_features} times in {n_features}"
    )

    def has_days_inactive_at_root(**changes):
        root = computed.with_settings(cuts="best", **changes).view_model.cards[0].diagram
        return "days_inactive" in root.heading

    assert not has_days_inactive_at_root() and has_days_inactive_at_root(max_features=n_features)
    assert np.mean([has_days_inactive_at_root(tree_seed=seed) for seed in range(100)]) == pytest.approx(
        0.25, abs=0.1
    )
    assert computed.correct_choice == "About 1 in 4"


@register_claim("forests", "A lower floor")
def check_forest_halves_correlation(computed):
    computed.assert_text_contains(f"from {computed['bagging.rho']:.2f} to {computed['forest.rho']:.2f}")
    computed.assert_text_contains(
        f"all {computed.run.config.n_features} at", f"m = {computed.run.config.max_features},"
    )
    assert computed["forest.rho"] / computed["bagging.rho"] == pytest.approx(0.5, abs=0.1)
    assert (
        computed["forest.rho"] * computed["forest.sigma2"]
        < computed["bagging.rho"] * computed["bagging.sigma2"]
    )
    assert computed.correct_choice == "It roughly halves"


@register_claim("forests", "Worse trees, better average")
def check_small_max_features_worsens_members_and_improves_forest(computed):
    rho, member, forest = (
        dict(zip(*computed.get_chart(name).values(), strict=True))
        for name in ("rho", "member_error", "error")
    )
    assert rho[2] < rho[8]
    assert member[2] > member[8]
    assert 0.9 < forest[2] / forest[8] < 1
    assert computed.correct_choice == "Only their average"


@register_claim("forests", "Beat bagging")
def check_forest_beats_bagging_with_two_features(computed):
    assert computed["forest.test"] == computed["bagging.test"]
    assert computed.with_settings(max_features=2).is_passed
    computed.assert_text_contains(
        f"{computed.with_settings(max_features='auto').run.config.max_features} here"
    )


@register_claim("forests", "Which features matter?")
def check_irrelevant_features_have_no_permutation_importance(computed):
    importances = computed.get_chart("permutation")["permutation"]
    assert np.abs(importances[~np.array(computed.run.data.generator.is_relevant)]).max() < 0.005
    computed.assert_text_contains(f"adds {100 * computed['permutation.days_inactive']:.0f} points")
    assert computed.correct_choice == "Almost nothing"


@register_claim("forests", "Check: why hide features?")
def check_decorrelation_outweighs_weaker_members(computed):
    assert computed["roots.bagging.days_inactive"] == 1
    assert computed["roots.forest.days_inactive"] < 0.4
    decomposition = ComputedStep("forests", "A lower floor")
    assert decomposition["forest.sigma2"] > decomposition["bagging.sigma2"]
    assert decomposition.compute_member_accuracy("forest") < decomposition.compute_member_accuracy("bagging")
    assert decomposition["forest.bias2"] > decomposition["bagging.bias2"]
    assert decomposition["forest.rho"] < decomposition["bagging.rho"]
    assert decomposition["forest.error"] < decomposition["bagging.error"]
    assert computed.correct_choice.startswith("Its trees are less alike")


@register_claim("failures", "The checkerboard")
def check_bagging_beats_forest_on_checkerboard(computed):
    computed.assert_text_contains(
        f"gets {computed.format_error_rate('bagging.test')} wrong, "
        f"and the forest {computed.format_error_rate('forest.test')}"
    )
    assert (computed["best"], computed.run.config.max_features) == (1, 1)
    assert computed["bagging.test"] > computed["forest.test"]
    assert computed.compute_member_accuracy("forest") < computed.compute_member_accuracy("bagging")
    assert computed.correct_choice == "Bagging"


@register_claim("failures", "Useless columns")
def check_irrelevant_features_need_larger_max_features(computed):
    computed.assert_text_contains(f"gets {computed.format_error_rate('forest.test')} wrong")
    assert list(computed.run.data.generator.is_relevant) == [True] * 2 + [False] * 6
    assert computed.with_settings(trees=500).get_chart("curves")["forest"].min() > 0.15
    assert computed.with_settings(max_features=6).is_passed


def assert_constant_extrapolation(computed):
    """Assert that the forest predicts a constant for x > 1, and return that constant."""
    x, predicted = computed.get_chart("forest").values()
    extrapolated = predicted[x > 1]
    assert np.ptp(extrapolated) == 0
    assert 0.5 < extrapolated[0] <= computed.run.data.train.y.max()
    return extrapolated[0]


@register_claim("failures", "Beyond the data")
def check_forest_does_not_extrapolate(computed):
    data = computed.run.data
    forest_prediction = assert_constant_extrapolation(computed)
    truth = data.generator.compute_truth(np.array([[2.0]]))[0, 0]
    linear_prediction = np.polyval(np.polyfit(data.train.X[:, 0], data.train.y, 1), 2)
    assert data.train.X.max() <= 1
    assert abs(linear_prediction - truth) < abs(forest_prediction - truth) / 4
    assert computed.correct_choice == "It stays flat"


@register_claim("failures", "Misleading importance")
def check_impurity_importance_favors_irrelevant_feature(computed):
    is_relevant = dict(
        zip(computed.run.data.feature_names, computed.run.data.generator.is_relevant, strict=True)
    )
    assert (is_relevant["autopay"], is_relevant["battery_level"]) == (True, False)
    assert computed["impurity.battery_level"] > 2 * computed["impurity.autopay"]
    assert computed["permutation.battery_level"] < computed["permutation.autopay"]
    assert computed.correct_choice == "battery_level"


@register_claim("failures", "The price in size")
def check_forest_is_hundreds_of_times_larger(computed):
    single_tree = computed.get_members("tree")[0]
    forest = computed.get_members("forest")
    computed.assert_text_contains(f"about {round(single_tree.n_nodes, -1)} nodes", f"{len(forest)} trees")
    computed.assert_text_contains(
        f"about {100 * (computed['forest.test'] - computed['tree.test']):.0f} points"
    )
    assert sum(member.n_nodes for member in forest) > 30_000
    assert 200 < sum(member.nbytes for member in forest) / single_tree.nbytes < 1000
    assert computed.correct_choice == "Over 30,000"


@register_claim("failures", "A rival: boosting")
def check_boosting_wins_narrowly_and_can_overfit(computed):
    computed.assert_text_contains(
        f"gets {computed.format_error_rate('boosting.test')} wrong, "
        f"and the forest {computed.format_error_rate('forest.test')}"
    )
    assert 0 < computed["boosting.test"] - computed["forest.test"] < 0.03
    assert computed.correct_choice == "Boosting, by a little"
    circles = computed.with_settings(dataset="circles", noise=0.2, n=250, trees=500)
    assert circles["boosting.test"] < circles["forest.test"]
    assert circles["boosting.test"] < 1 - circles.get_chart("curves")["boosting"].min() - 0.01


@register_claim("failures", "Check: will more trees help?")
def check_more_trees_do_not_extrapolate(computed):
    computed.assert_text_contains(f"{computed['trees']} trees")
    assert computed.values["max_depth"] is None
    prediction_at_sixty = assert_constant_extrapolation(computed.with_settings(trees=60))
    assert assert_constant_extrapolation(computed) == pytest.approx(prediction_at_sixty, abs=0.05)
    assert computed.correct_choice == "Training data with large homes"
