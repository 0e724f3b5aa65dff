"""Evaluate a challenge or a numeric answer against the current view's numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ensemble_lab.metrics.task import MISCLASSIFICATION_RATE
from ensemble_lab.utils.setting import Effect
from ensemble_lab_app.lessons.quantities import Goal, Numbers, parse_typed_number
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.settings import PageSettings, get_setting_label
from ensemble_lab_app.settings.students import apply_student_seed
from ensemble_lab_app.settings.validation import ResolvedSettings, resolve_settings
from ensemble_lab_app.views import VIEWS

_COMPARISON_LABELS = {">=": "at least", "<=": "at most", "==": "exactly", ">": "over", "<": "under"}
_REVERSED_COMPARISONS = str.maketrans("<>", "><")
_MODEL_POSSESSIVES = {"tree": "the single model's", "forest": "the forest's"}
_QUANTITY_LABELS = {
    "test": "test score",
    "oob": "out-of-bag score",
    "oob_coverage": "share of rows with an out-of-bag vote",
    "train": "training score",
    "bias2": "bias²",
    "whatif": "the variance",
    "trees": "the number of trees",
    "splits": "the number of splits",
    "gap": "your impurity minus the lowest",
    "first_gap": "your first split's impurity minus the lowest",
    "fit.test_error": "the test error",
    "fit.excess": "the test error minus its lowest",
}
_ERROR_LABELS = {"test": "test error", "oob": "out-of-bag error", "train": "training error"}


class Evaluation(NamedTuple):
    """Whether an answer passes, and the feedback for the student."""

    is_passed: bool
    text: str


def evaluate_challenge(step: LessonStep, resolved: ResolvedSettings, numbers: Numbers | None) -> Evaluation:
    """Evaluate the goals of `step`. `numbers` is None while the view is being computed."""
    if message := describe_changed_setting(step, resolved):
        return Evaluation(False, message)
    if numbers is None:
        return Evaluation(False, "Measuring…")
    unmet_goals = (goal for goal in step.goals if not goal.is_met(numbers))
    messages = [_describe_unmet_goal(goal, numbers, resolved.settings.error) for goal in unmet_goals]
    return Evaluation(not any(messages), next(filter(None, messages), "You did it."))


def evaluate_number(
    step: LessonStep, resolved: ResolvedSettings, numbers: Numbers | None, answer_text: str
) -> Evaluation:
    """Evaluate `answer_text` against `step.measure`.

    On the page a homework step has no `measure`, so only changed settings and invalid numbers are reported.
    """
    if message := describe_changed_setting(step, resolved):
        return Evaluation(False, message)
    if answer_text.strip() and not parse_typed_number(answer_text):
        return Evaluation(False, "Type just a number, such as 0.25 or 85.2%.")
    if step.measure is None or not answer_text.strip():
        return Evaluation(False, "")
    if numbers is None:
        return Evaluation(False, "Measuring…")
    if step.measure.compute_expected(numbers) is None:
        return Evaluation(False, "This number cannot be measured at these settings.")
    is_correct = step.measure.accepts_answer(answer_text, numbers)
    return Evaluation(is_correct, "Right." if is_correct else "Not yet.")


def describe_changed_setting(step: LessonStep, resolved: ResolvedSettings) -> str:
    """Return a message that names the first fixed setting whose effective value changed, or ""."""
    student_values = {key: getattr(resolved.settings, key) for key in (*step.free, "points", "student")}
    step_settings = apply_student_seed(PageSettings(**step.values).replace(**student_values))
    resolution = resolve_settings(step_settings, VIEWS[step_settings.view], resolved.data_config.table)
    actual = _get_effective_values(resolved.settings, resolved)
    expected = _get_effective_values(resolution.resolved.settings, resolved)
    fixed_keys = PageSettings.schema.get_keys(Effect.RESULT) - {*step.free, "points"}
    for key in ("view", *actual):  # a changed view is reported first
        if key in fixed_keys and actual[key] != expected[key] and resolved.is_applicable(key):
            return f"This {step.kind} keeps “{get_setting_label(key)}” as it was. Reset puts it back."
    return ""


def _get_effective_values(settings: PageSettings, resolved: ResolvedSettings) -> dict[str, Any]:
    """Return `settings` as a dict, with the effective `max_features` for the data of `resolved`."""
    max_features = min(settings.max_features or resolved.default_max_features, resolved.info.n_features)
    return settings.replace(max_features=max_features).to_dict()


def _describe_unmet_goal(goal: Goal, numbers: Numbers, as_error: bool) -> str:
    """Return feedback on `goal`. If `as_error`, state accuracies as misclassification rates."""
    quantity = goal.quantity
    names = quantity.resolve_names(numbers)
    value = quantity.compute_value(numbers)
    bound = goal.compute_bound(numbers)
    comparison = goal.comparison
    labels = [_describe_quantity(name) for name in names]
    if value is None:
        return f"Not yet: {' minus '.join(labels)} cannot be measured at these settings."
    is_score = all(name.partition(".")[2] in _ERROR_LABELS for name in names)
    if as_error and quantity.is_accuracy(numbers) and is_score:
        labels = [_describe_quantity(name, _ERROR_LABELS) for name in reversed(names)]
        if len(names) == 1:
            value = MISCLASSIFICATION_RATE.convert_score(value)
            bound = MISCLASSIFICATION_RATE.convert_score(bound)
            comparison = comparison.translate(_REVERSED_COMPARISONS)
    number_format = ".1%" if quantity.is_proportion(numbers) else ".4g"
    requirement = f"{_COMPARISON_LABELS[comparison]} {bound:{number_format}}"
    return f"Not yet: {' minus '.join(labels)} is {value:{number_format}}; the goal is {requirement}."


def _describe_quantity(name: str, labels: Mapping[str, str] = _QUANTITY_LABELS) -> str:
    if name in labels:
        return labels[name]
    prefix, _, suffix = name.partition(".")
    if prefix in ("impurity", "permutation"):
        return f"the {prefix} importance of {suffix}"
    if prefix == "roots":
        model, _, feature = suffix.partition(".")
        return f"the share of {_format_possessive(model)} trees that start with {feature}"
    if suffix:
        return f"{_format_possessive(prefix)} {labels.get(suffix, suffix)}"
    return name.replace("_", " ")


def _format_possessive(model: str) -> str:
    return _MODEL_POSSESSIVES.get(model, f"{model}'s")
