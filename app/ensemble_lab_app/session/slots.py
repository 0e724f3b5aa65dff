"""Render the slots (named HTML fragments) around a view, for both live and offline pages."""

from markupsafe import Markup

from ensemble_lab_app.assets import render_template
from ensemble_lab_app.lessons.evaluation import Evaluation, evaluate_challenge, evaluate_number
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.ui.page_layout import render_control_slots, render_layout_slots, render_player_slots
from ensemble_lab_app.views.common.view_model import RenderedView


def render_page_slots(
    state: SessionState, rendered_view: RenderedView | None, playing_key: str = ""
) -> dict[str, Markup]:
    """Render the header, sidebar and controls. `playing_key` is the setting that is being animated."""
    resolved = state.resolved
    step_keys = state.step.controls if state.step else None
    free_keys = state.step.free if state.step else ()
    card_keys = rendered_view.controls if rendered_view else ()
    playbacks = rendered_view.playbacks if rendered_view else {}
    return {
        **render_layout_slots(resolved, state.initial_settings, step_keys, free_keys, card_keys),
        **render_control_slots(resolved, state.initial_settings, card_keys, step_keys),
        **render_player_slots(resolved, playbacks, playing_key, step_keys),
        "badge": render_template("badge.html", table=resolved.data_config.table or resolved.dataset.table),
        "student": render_template(
            "student.html",
            student=state.requested_settings.student,
            seed=resolved.settings.seed if resolved.settings.student else None,
            is_homework=state.lesson is not None and state.lesson.is_homework,
        ),
    }


def render_lesson_slot(
    state: SessionState,
    choice: int | None,
    final_view: RenderedView | None,
    is_live: bool = True,
    typed_number: str = "",
) -> Markup:
    """Render the current lesson step, or nothing outside a lesson.

    `choice` is the 1-based answer to a multiple-choice question: 0 if skipped, and None if unanswered.
    `typed_number` is the answer to a numeric question. `is_live` is False in an offline export.
    """
    lesson = state.lesson
    step = state.step
    if lesson is None or step is None:
        return Markup()
    numbers = final_view.numbers if final_view else None
    if step.quantities and not is_live:
        evaluation = Evaluation(False, f"A {step.kind} needs the live lab: this page is a saved copy.")
    elif step.goals:
        evaluation = evaluate_challenge(step, state.resolved, numbers)
    elif step.measure:
        evaluation = evaluate_number(step, state.resolved, numbers, typed_number)
    else:
        evaluation = Evaluation(False, "")
    accepts_table = is_live and step.any_table and state.resolved.has_control("dataset")
    return render_template(
        "lesson.html",
        lesson=lesson,
        step=step,
        step_number=state.requested_settings.step,
        selected_choice=choice,
        typed_number=typed_number,
        evaluation=evaluation,
        offers_table=accepts_table and not state.shows_user_table,
        shows_user_table=state.shows_user_table,
        next_lesson=state.catalog.get_adjacent_lesson(lesson),
        is_live=is_live,
    )
