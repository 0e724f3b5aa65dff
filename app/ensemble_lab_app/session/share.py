"""The “Share and export” dialog: a link, an iframe for a course page, downloads and code."""

from typing import Any

from markupsafe import Markup, escape

from ensemble_lab.reading import Choices
from ensemble_lab_app.assets import render_template
from ensemble_lab_app.session.embed_height import EmbedLayouts, Layout
from ensemble_lab_app.session.loader import ViewLoader
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import split_names
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.ui import controls
from ensemble_lab_app.ui.snippets import write_snippets
from ensemble_lab_app.views.common.view_model import RenderedView

IFRAME_SANDBOX = "allow-scripts allow-same-origin allow-downloads allow-popups allow-popups-to-escape-sandbox"
HIDDEN_IN_FRAMES = ("tabs", "lessons", "share")  # by default; the user can include them
_DEFAULT_IFRAME_HEIGHT = 1040  # in pixels, until the browser has measured the page
_CARD_PREFIX = "card:"
_PAGE_CONTROL_LABELS = {
    "reset": "Reset",
    "tabs": "View tabs",
    "lessons": "Lessons",
    "share": "Share and export",
}


class ShareDialog:
    """Holds the embedding options, and renders the dialog.

    The browser lays the embedded page out off screen, and reports its `height` with a `Fit` action.
    """

    def __init__(self, state: SessionState, loader: ViewLoader) -> None:
        self._state = state
        self._loader = loader
        self._hidden_keys = {*HIDDEN_IN_FRAMES, *split_names(state.requested_settings.hide)} - {"all"}
        self._selected_cards: list[str] | None = None  # None selects the cards that are displayed
        self._embed_link = ""  # empty while the dialog is closed
        self._layouts: EmbedLayouts | None = None
        self.address = ""  # the page's URL as the client sees it, without the query string
        self.height = 0

    def set_included(self, key: str, is_included: bool) -> None:
        """Include or hide a control in the iframe, or a card group if `key` is "card:<name>"."""
        if key.startswith(_CARD_PREFIX):
            self._set_card_included(key.removeprefix(_CARD_PREFIX), is_included)
        elif is_included:
            self._hidden_keys.discard(key)
        else:
            self._hidden_keys.add(key)

    def update_preview(self, is_open: bool) -> None:
        """Load the views of the embedded page for measurement, or discard them if the dialog is closed."""
        if not (is_open and self.address):
            self._selected_cards = None
            self._embed_link = ""
            self._layouts = None
            self.height = 0
            self._loader.reset()
            return
        state = self._state
        if self._selected_cards is None:
            cards = state.requested_settings.cards
        else:
            cards = ",".join(self._selected_cards)
        link = self._create_link(embed=True, hide=",".join(sorted(self._hidden_keys)), cards=cards)
        if self._layouts is None or link != self._embed_link:
            self._embed_link = link
            embedded_state = SessionState(parse_link(link), state.table, state.catalog)
            self._layouts = EmbedLayouts(embedded_state, self._loader)
        self._layouts.load_views()

    def pop_unmeasured_layouts(self) -> list[Layout] | None:
        """Return the layouts for the browser to measure, or None if they have not changed."""
        return self._layouts.pop_unmeasured() if self._layouts else None

    def render_html(
        self, rendered_view: RenderedView | None, upload: tuple[str, Choices | None] | None
    ) -> Markup:
        """Render the dialog. `upload` is the file name and reading options of the user's table, if any."""
        resolved = self._state.resolved
        course_table = self._state.catalog.tables.get(resolved.dataset.name)
        if course_table:
            upload = course_table.table.name, course_table.choices
        elif not resolved.dataset.is_uploaded:
            upload = None
        n_replicates = rendered_view.numbers.get("replicates") if rendered_view else None
        lab_script, sklearn_script = write_snippets(resolved, upload, n_replicates)
        return render_template(
            "share.html",
            link=self._format_url(self._create_link()),
            is_measuring=self._state.lesson is not None and not self.height,
            iframe=self._format_iframe(),
            card_checkboxes=self._list_card_checkboxes(),
            control_checkboxes=self._list_control_checkboxes(rendered_view),
            dataset=resolved.dataset,
            lesson=self._state.lesson,
            groups=resolved.view.groups,
            charts=rendered_view.charts if rendered_view else (),
            lab_script=lab_script,
            sklearn_script=sklearn_script,
        )

    def _set_card_included(self, card_name: str, is_included: bool) -> None:
        included = set(self._list_included_cards())
        if is_included:
            included.add(card_name)
        else:
            included.discard(card_name)
        cards = [name for name in self._state.resolved.view.groups if name in included]
        if cards:  # an empty `cards` setting would select all cards
            self._selected_cards = cards

    def _list_included_cards(self) -> list[str]:
        return (
            self._selected_cards
            or split_names(self._state.requested_settings.cards)
            or list(self._state.resolved.view.groups)
        )

    def _list_card_checkboxes(self) -> list[tuple[str, str, bool]]:
        """Return (key, label, is_checked) for each card group of the view."""
        included = self._list_included_cards()
        groups = self._state.resolved.view.groups
        return [(_CARD_PREFIX + name, label, name in included) for name, label in groups.items()]

    def _list_control_checkboxes(self, rendered_view: RenderedView | None) -> list[tuple[str, str, bool]]:
        """Return (key, label, is_checked) for each control in the sidebar, on a card or in the header."""
        resolved = self._state.resolved
        keys = [key for section_keys in controls.list_section_keys(resolved).values() for key in section_keys]
        if rendered_view:
            keys += rendered_view.controls
        labels = {
            key: controls.get_control_label(resolved, key) for key in keys if resolved.is_applicable(key)
        }
        labels |= _PAGE_CONTROL_LABELS
        return [(key, label, key not in self._hidden_keys) for key, label in labels.items()]

    def _create_link(self, **changes: Any) -> str:
        """Return the query string for the current settings with `changes`, and without the student ID.

        A homework asks the recipient for their ID. Outside a lesson, `seed` preserves the student's data.
        """
        state = self._state
        if state.requested_settings.student and not state.lesson:
            changes["seed"] = state.settings.seed
        return state.format_link(**changes, student="")

    def _format_iframe(self) -> str:
        if not self._embed_link:
            return ""
        url = escape(self._format_url(self._embed_link))
        height = self.height or _DEFAULT_IFRAME_HEIGHT
        return (
            f'<iframe src="{url}" title="Ensemble Lab" width="100%" '
            f'height="{height}" style="border:0;max-width:800px" sandbox="{IFRAME_SANDBOX}"></iframe>'
        )

    def _format_url(self, query: str) -> str:
        return f"{self.address}?{query}" if query else self.address
