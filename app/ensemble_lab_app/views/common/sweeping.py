"""Schedule long computations: the shared replicate run, then a sweep, with intermediate view models."""

from collections.abc import Callable, Iterator
from functools import partial

from ensemble_lab.datasets.registry import get_dataset_info
from ensemble_lab.ensemble.methods import TREE_STOPS, EnsembleMethod
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.decomposition import MIN_REPLICATES, DecompositionRun, describe_training_sets
from ensemble_lab.experiments.replication.incremental_fitting import (
    compute_fitted_fraction,
    fit_replicates,
    round_up_to_pairs,
)
from ensemble_lab.experiments.replication.replicates import Replicates
from ensemble_lab.experiments.replication.variants import Variant, create_variants, list_default_values
from ensemble_lab.experiments.sweep import SweepRun
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.limits import check_cost, get_max_members
from ensemble_lab_app.settings.sweeps import parse_sweep_values
from ensemble_lab_app.views.common import budget
from ensemble_lab_app.views.common.view_model import TaskContext, ViewModel, ViewStep

MAX_INCOMPLETE_PROGRESS = 0.999  # progress 1 is reserved for the last step
BUDGET_NOTE = " (the most that the page allows at this size)"
_PREVIEW_TREE_COUNTS = (2, 6, 20, 60)


def create_page_variants(
    context: TaskContext, settings: PageSettings, parameter: str, models: tuple[EnsembleMethod, ...]
) -> list[Variant]:
    """Return a variant for each of `sweep_values` or the default values, omitting those over the limits."""
    requested_values = parse_sweep_values(settings) if parameter == settings.sweep else []
    values = requested_values or list_default_values(settings, context.table, parameter)
    settings = settings.replace(models=",".join(model.name for model in models))
    variants, errors = [], []
    for value in values:
        try:
            [variant] = create_variants(settings, context.table, parameter, [value])
            info = get_dataset_info(variant.config.data)
            check_cost(variant.settings, info)
        except InputError as error:
            errors.append(error)
            continue
        if parameter != "trees" or variant.trees <= get_max_members(variant.settings, info):
            variants.append(variant)
    if errors and not variants:
        raise errors[0]
    return variants or create_variants(settings, context.table, parameter, [settings.trees])


def create_model_sweep(
    context: TaskContext, settings: PageSettings, run: DecompositionRun, model: EnsembleMethod, parameter: str
) -> SweepRun:
    """Create a sweep for `SweepRun.compute_points`, which needs an averaging `model` at one size only."""
    if model.is_average:
        settings = settings.replace(trees=min(run.n_fitted_members, budget.MAX_SWEEP_TREES))
    variants = create_page_variants(context, settings, parameter, (model,))
    ensemble_sizes = () if model.is_average else TREE_STOPS
    return create_page_sweep(context, parameter, variants, ensemble_sizes, budget.SWEEP_SECONDS)


def create_page_sweep(
    context: TaskContext,
    parameter: str,
    variants: list[Variant],
    ensemble_sizes: tuple[int, ...],
    max_seconds: float,
) -> SweepRun:
    """Create a sweep that records `ensemble_sizes`, with fewer members if it would exceed `max_seconds`."""
    sweep = SweepRun(context.cache, parameter, variants, ensemble_sizes)
    tree_count = budget.limit_tree_count(sweep.replicates, sweep.n_fitted_members, max_seconds)
    if tree_count == sweep.n_fitted_members or parameter == "trees":
        return sweep
    sweep = SweepRun(context.cache, parameter, variants, (*ensemble_sizes, tree_count))
    return sweep.limit_members(tree_count)


def compute_partial_steps(
    runs: list[Replicates],
    replicate_count: int,
    tree_count: int,
    max_shown_trees: int,
    build_view_model: Callable[[int], ViewModel],
) -> Iterator[ViewStep]:
    """If the first replicates are slow to fit, yield previews with few members.

    `replicate_count` and `tree_count` are the size of the complete computation. `build_view_model` receives
    the preview's number of members, which is at most `max_shown_trees`.
    """
    if MIN_REPLICATES * budget.estimate_total_seconds(runs, tree_count) < budget.FIRST_RENDER_SECONDS:
        return
    max_size = min(tree_count // 2, max_shown_trees)
    for size in _PREVIEW_TREE_COUNTS:
        if size > max_size:
            break
        progress = None
        for _ in fit_replicates(runs, MIN_REPLICATES, size):
            progress = MAX_INCOMPLETE_PROGRESS * compute_fitted_fraction(runs, replicate_count, tree_count)
            yield ViewStep(progress)
        if progress is not None:
            yield ViewStep(progress, partial(_build_preview, build_view_model, size))


def _build_preview(build_view_model: Callable[[int], ViewModel], tree_count: int) -> ViewModel:
    return build_view_model(tree_count).mark_partial(tree_count)


def compute_replicate_steps(
    run: DecompositionRun,
    requested_count: int,
    sweep: SweepRun | None,
    build_view_model: Callable[[DecompositionRun, SweepRun | None, int, int], ViewModel],
) -> Iterator[ViewStep]:
    """Fit up to `requested_count` replicates of `run`, then those of `sweep`.

    `build_view_model` receives `run`, `sweep`, and the number of completed replicates of each.
    """
    main_runs = list(run.runs.values())
    tree_count = run.n_fitted_members
    replicate_count = get_allowed_replicates(run, requested_count)
    sweep_replicate_count = 0
    main_weight = MAX_INCOMPLETE_PROGRESS  # the part of the progress range that `run` takes
    if sweep:
        max_count = min(replicate_count, budget.MAX_SWEEP_REPLICATES)
        sweep_replicate_count = budget.limit_replicate_count(
            sweep.replicates, max_count, sweep.n_fitted_members, budget.SWEEP_SECONDS
        )
        extra_runs = set(sweep.replicates) - set(main_runs)
        main_cost = replicate_count * budget.estimate_total_seconds(main_runs, tree_count)
        sweep_cost = sweep_replicate_count * budget.estimate_total_seconds(extra_runs, sweep.n_fitted_members)
        main_weight *= main_cost / (main_cost + sweep_cost)

    def build_preview(size: int) -> ViewModel:
        preview_replicate_count = round_up_to_pairs(run.data, MIN_REPLICATES)
        return build_view_model(run.limit_members(size), sweep, preview_replicate_count, 0)

    for step in compute_partial_steps(main_runs, replicate_count, tree_count, run.trees, build_preview):
        yield ViewStep(main_weight * step.progress, step.build_view_model)

    build = partial(build_view_model, run, sweep)
    for completed in run.fit_incrementally(replicate_count):
        progress = main_weight * compute_fitted_fraction(main_runs, replicate_count, tree_count)
        yield ViewStep(progress, partial(build, completed, 0) if completed >= MIN_REPLICATES else None)
    if sweep:
        sweep_weight = MAX_INCOMPLETE_PROGRESS - main_weight
        sweep_runs = sweep.replicates
        for completed in sweep.fit_incrementally(sweep_replicate_count):
            fraction = compute_fitted_fraction(sweep_runs, sweep_replicate_count, sweep.n_fitted_members)
            usable_count = completed if completed >= MIN_REPLICATES else 0
            progress = main_weight + sweep_weight * fraction
            yield ViewStep(progress, partial(build, replicate_count, usable_count))
    yield ViewStep(1, partial(build, replicate_count, sweep_replicate_count))


def get_allowed_replicates(run: DecompositionRun, requested_count: int) -> int:
    """Return `requested_count`, reduced to fit the page's time and memory budgets."""
    return budget.limit_replicate_count(
        run.runs.values(), requested_count, run.n_fitted_members, budget.REPLICATE_SECONDS
    )


def describe_replicates(run: DecompositionRun, completed_count: int, requested_count: int) -> str:
    """Describe the completed training sets, and say so if the budget allowed fewer than requested."""
    description = describe_training_sets(run.data, completed_count)
    is_capped = completed_count == get_allowed_replicates(run, requested_count) < requested_count
    return description + BUDGET_NOTE if is_capped else description
