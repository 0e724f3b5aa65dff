"""The Grow tab: one decision tree, built split by split on a small sample."""

from ensemble_lab.estimators.tree.moves import parse_moves
from ensemble_lab.experiments.grow import MAX_SAMPLE_SIZE
from ensemble_lab.utils.setting import Declarations, Effect, Integer, Section, Text
from ensemble_lab_app.views.common.scripts import write_grow_script
from ensemble_lab_app.views.common.view_model import View
from ensemble_lab_app.views.grow.cards import compute_steps
from ensemble_lab_app.views.grow.gestures import handle_gesture

_SETTINGS: Declarations = {
    "sample": Integer(
        default=0,
        bounds=(0, MAX_SAMPLE_SIZE),
        stops=(6, 8, 12, 16, 20, 24, 30, 40, 60, 100, 150, 250, 500, 1000),
        label="Points",
        help="Training points for this tree",
        section=Section.DATA,
        position=40,
        is_primary=True,
        control="sample_size",
    ),
    "cuts": Text(
        check_syntax=parse_moves,
        label="Cuts",
        help="The splits made so far, separated by commas",
        effect=Effect.SELECTION,
        has_control=False,
        resets_with_dataset=True,
    ),
    "cut": Text(
        check_syntax=parse_moves,
        label="Next split",
        help="The candidate split, which is not yet made",
        effect=Effect.SELECTION,
        has_control=False,
        resets_with_dataset=True,
    ),
    "change": Integer(
        default=0,
        bounds=(0, None),
        label="Change",
        help="Selects three training points to replace. 0 replaces none",
        effect=Effect.SELECTION,
        has_control=False,
        resets_with_dataset=True,
    ),
}

VIEW = View(
    name="grow",
    label="Grow",
    compute_steps=compute_steps,
    handle_gesture=handle_gesture,
    call="grow",
    groups={
        "cut": "The next split",
        "diagram": "The diagram",
        "scores": "Scores by split",
        "offered": "Features on offer",
        "map": "The map alone",
        "twin": "Maps after a change",
        "twin_diagrams": "Diagrams after a change",
    },
    has_map=True,
    applicability={
        "n": lambda resolved: False,
        "models": lambda resolved: False,
        "ccp_alpha": lambda resolved: False,
        "max_features": lambda resolved: resolved.info.n_features > 1,
        "tree_seed": lambda resolved: (
            (resolved.settings.max_features or resolved.info.n_features) < resolved.info.n_features
        ),
    },
    settings=_SETTINGS,
    write_script=write_grow_script,
    arguments=("sample", "cuts"),
    trees_only=True,
    grows_own_tree=True,
    preset={"dataset": "moons", "noise": 0.3, "seed": 24},  # a full tree clearly overfits these data
    slides=("cut,diagram", "map,scores", "twin"),
)
