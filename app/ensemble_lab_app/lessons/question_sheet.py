"""Render lessons' questions as a printable page, followed by the answers."""

from collections.abc import Iterable

from ensemble_lab_app.assets import render_template
from ensemble_lab_app.lessons.catalog import Lesson


def render_question_sheet(lessons: Iterable[Lesson]) -> str:
    return str(render_template("sheet.html", lessons=[lesson for lesson in lessons if lesson.questions]))
