"""The Importance tab: feature importances, root split frequencies and partial dependence."""

from collections.abc import Iterator
from functools import partial

from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.importance import (
    ImportanceRun,
    compute_root_frequencies,
    get_stump_ensemble,
    select_importance_model,
)
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.plotting.builders.importance import (
    build_bar_charts,
    build_dependence_chart,
    build_importance_headline,
    build_root_split_chart,
)
from ensemble_lab.utils.setting import Declarations, Effect, FeatureName
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.scripts import write_importance_script
from ensemble_lab_app.views.common.view_model import (
    Card,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
    is_shown,
    render_headline,
)

_MAX_BARS_IN_LOW_CARD = 10
# The parts of the progress range taken by the ensembles, and by the refit with shadow features.
_FIT_WEIGHT = 0.5
_BASELINE_WEIGHT = 0.49


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = create_experiment_config(settings, context.table)
    tree_count = settings.trees
    measured_model = select_importance_model(config, settings.importance_of)
    run = ImportanceRun.from_cache(context.cache, config, measured_model)
    root_ensembles = {
        model: run.ensemble if model == run.model else get_stump_ensemble(context.cache, config, model)
        for model in config.averaging_models
        if config.create_ensemble_config(model).learner.is_tree
    }
    build_view_model = partial(_build_view_model, settings, run, root_ensembles)
    batch_size = run.ensemble.ensemble_config.get_batch_size(run.data)
    # Out-of-bag importance is measured tree by tree, so it can be shown after each batch.
    sizes = [*range(batch_size, tree_count, batch_size), tree_count] if run.is_out_of_bag else [tree_count]
    previous_size = 0
    for size in sizes:
        for progress in run.fit_incrementally(size):
            yield ViewStep(_FIT_WEIGHT * (previous_size + progress * (size - previous_size)) / tree_count)
        for ensemble in root_ensembles.values():
            for stop in [*range(previous_size + batch_size, size, batch_size), size]:
                ensemble.fit_members(stop)
                yield ViewStep(_FIT_WEIGHT * size / tree_count)
        yield ViewStep(_FIT_WEIGHT * size / tree_count, partial(build_view_model, size, has_baselines=False))
        previous_size = size
    needs_baselines = is_shown(settings, "importances")
    if needs_baselines:
        for progress in run.fit_with_shadow_features(tree_count):
            yield ViewStep(
                _FIT_WEIGHT + _BASELINE_WEIGHT * progress,
                partial(build_view_model, tree_count, has_baselines=False),
            )
    yield ViewStep(1, partial(build_view_model, tree_count, has_baselines=needs_baselines))


def _build_view_model(
    settings: PageSettings,
    run: ImportanceRun,
    root_ensembles: dict[EnsembleMethod, Ensemble],
    tree_count: int,
    has_baselines: bool,
) -> ViewModel:
    result = run.create_result(tree_count)
    names = run.data.feature_names
    baselines = result.noise_baseline if has_baselines else {}
    display = run.data.task.get_display(settings.error)
    cards = [
        Card.from_chart(
            chart,
            span=3,
            shape="tall" if len(names) > _MAX_BARS_IN_LOW_CARD else "low",
            controls=("importance_of",) if chart.name == "permutation" else (),
        )
        for chart in build_bar_charts(result, baselines, display)
    ]
    root_frequencies = {
        model: compute_root_frequencies(ensemble, tree_count) for model, ensemble in root_ensembles.items()
    }
    shown_frequencies = {
        model: frequencies
        for model, frequencies in root_frequencies.items()
        if model in result.config.shown_models
    }
    if shown_frequencies:
        cards.append(Card.from_chart(build_root_split_chart(result, shown_frequencies, tree_count), span=3))
    feature = names.index(settings.feature) if settings.feature in names else int(result.permutation.argmax())
    grid, means = run.compute_partial_dependence(feature, result.trees)
    cards.append(
        Card.from_chart(build_dependence_chart(result, feature, grid, means), span=3, controls=("feature",))
    )
    frequencies_by_name = {
        model.name: dict(zip(names, frequencies.tolist(), strict=True))
        for model, frequencies in root_frequencies.items()
    }
    numbers = flatten_summary(
        result.summarize_by_feature() | {"roots": frequencies_by_name, "useless_level": baselines}
    )
    headline = render_headline(build_importance_headline(result, baselines, display))
    view_model = ViewModel(headline, cards, numbers, headline_groups=("importances",))
    return view_model.mark_partial(tree_count) if tree_count < settings.trees else view_model


_SETTINGS: Declarations = {
    "feature": FeatureName(
        label="Feature", help="The feature in the partial dependence plot", effect=Effect.SELECTION
    ),
}

VIEW = View(
    name="importance",
    label="Importance",
    compute_steps=compute_steps,
    call="importance",
    settings=_SETTINGS,
    write_script=write_importance_script,
    groups={"importances": "Importances", "roots": "First splits", "dependence": "A feature's effect"},
    preset={"dataset": "churn"},
)
