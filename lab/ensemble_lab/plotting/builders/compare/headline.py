"""The sentences that summarize a `Comparison`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.compare import Comparison, LossReduction
from ensemble_lab.metrics.task import ScoreDisplay
from ensemble_lab.plotting.builders.labels import capitalize_first, format_percentage_points
from ensemble_lab.plotting.headline import Headline, format_headline, join_headlines
from ensemble_lab.utils.formatting import format_count, format_number, join_with_and


def build_comparison_headline(result: Comparison, display: ScoreDisplay) -> Headline:
    """State a single model's score, or compare the models with the first one, and then with each other."""
    config = result.config
    first_model, *other_models = config.shown_models
    introduction = f"On {format_count(len(result.data.test), 'test example')},"
    if not other_models:
        return join_headlines([introduction, _describe_score(result, first_model, display)])

    gains_over_first = {}
    later_sentences = []
    for model in other_models:
        reference = config.get_reference_model(model)
        name, reference_name = model.format_phrase(config.learner), reference.format_phrase(config.learner)
        if config.create_ensemble_config(model) == config.create_ensemble_config(reference):
            template = "With every feature considered, {} **is {}**."
            later_sentences.append(format_headline(template, name, reference_name))
            continue
        gains_over_first[name] = result.gains_over_first[model.name]
        if reference != first_model:
            outcome = _describe_gains([result.gains[model.name]], reference_name, display)
            later_sentences.append(format_headline("{} {}.", capitalize_first(name), outcome))

    sentences: list[Headline] = []
    for gains in _group_by_outcome(gains_over_first):
        names = join_with_and(list(gains))
        subject = capitalize_first(names) if sentences else f"{introduction} {names}"
        outcome = _describe_gains(list(gains.values()), first_model.format_phrase(config.learner), display)
        sentences.append(format_headline("{} {}.", subject, outcome))
    return join_headlines([*sentences, *later_sentences])


def _group_by_outcome(gains: Mapping[str, LossReduction]) -> list[dict[str, LossReduction]]:
    """Split `gains` into those that are significantly positive, significantly negative and neither."""
    groups: dict[bool | None, dict[str, LossReduction]] = defaultdict(dict)
    for name, gain in gains.items():
        is_better = gain.value > 0 if gain.is_significant else None
        groups[is_better][name] = gain
    return list(groups.values())


def _describe_score(result: Comparison, model: EnsembleMethod, display: ScoreDisplay) -> Headline:
    name = model.format_phrase(result.config.learner)
    score = display.format_score(result.curves[model.name].summarize_at(result.trees, result.data)["test"])
    if not display.is_proportion:
        return format_headline("{} has a squared error of **{}**.", name, score)
    outcome = "wrong" if display.is_complement else "right"
    return format_headline("{} is {} **{}** of the time.", name, outcome, score)


def _describe_gains(gains: Sequence[LossReduction], reference_name: str, display: ScoreDisplay) -> Headline:
    """Return the predicate for `gains` of one outcome. Its past tense fits one subject or several."""
    if not gains[0].is_significant:
        return format_headline("had **no clear lead** over {}", reference_name)
    verb = "beat" if gains[0].value > 0 else "trailed"
    sizes = [abs(gain.value) for gain in gains]
    if display.is_proportion:
        margin = format_percentage_points(*sizes)
    else:
        margin = f"{join_with_and([format_number(size, 2) for size in sizes])} in squared error"
    return format_headline("{} {} by **{}**", verb, reference_name, margin)
