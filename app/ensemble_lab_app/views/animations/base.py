"""An animation is a group of cards that its view computes and shows only when `cards=` names it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ensemble_lab.utils.setting import Declarations
from ensemble_lab_app.settings import split_names
from ensemble_lab_app.views.common.view_model import (
    ComputeSteps,
    TaskContext,
    View,
    ViewModel,
    ViewRequest,
    ViewStep,
)


@dataclass(frozen=True)
class Animation:
    name: str  # the name of its card group
    label: str
    compute_steps: ComputeSteps
    unused_keys: tuple[str, ...] | None = None  # the sidebar's settings that do not affect it; None for all
    settings: Declarations = field(default_factory=dict)  # the settings that it declares


def add_animations(view: View, *animations: Animation) -> View:
    """Return a copy of `view` extended with the card groups and settings of `animations`."""
    settings = dict(view.settings)
    groups = dict(view.groups)
    for animation in animations:
        settings |= animation.settings
        groups[animation.name] = animation.label
    return replace(
        view,
        settings=settings,
        groups=groups,
        animations={animation.name: animation.unused_keys for animation in animations},
        compute_steps=partial(_compute_combined_steps, view, animations),
    )


def _compute_combined_steps(
    view: View, animations: Sequence[Animation], context: TaskContext, request: ViewRequest
) -> Iterator[ViewStep]:
    """Compute the requested animations, then `view` if it is needed. Only the last one reports progress."""
    requested_groups = set(split_names(request.cards))
    computations = [animation.compute_steps for animation in animations if animation.name in requested_groups]
    if not computations or requested_groups & set(view.groups):
        computations.append(view.compute_steps)
    *earlier_computations, last_computation = computations
    builders: list[Callable[[], ViewModel]] = []
    for compute_steps in earlier_computations:
        for step in compute_steps(context, request):
            if step.progress == 1 and step.build_view_model:
                builders.append(step.build_view_model)
            yield ViewStep(0)
    for step in last_computation(context, request):
        if step.build_view_model:
            yield ViewStep(step.progress, partial(_merge_view_models, [*builders, step.build_view_model]))
        else:
            yield step


def _merge_view_models(builders: Sequence[Callable[[], ViewModel]]) -> ViewModel:
    """Combine the cards and numbers of all `builders`, under the headline of the first."""
    *earlier_view_models, merged = (build() for build in builders)
    for view_model in reversed(earlier_view_models):
        merged = replace(
            merged,
            headline=view_model.headline,
            headline_groups=(),
            cards=[*view_model.cards, *merged.cards],
            numbers=view_model.numbers | merged.numbers,
        )
    return merged
