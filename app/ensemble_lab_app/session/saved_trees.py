"""Preserve the trees built in the Grow view while other views or datasets are open.

`cuts` stores split positions, so it defines a tree only together with the data and the tree's parameters.
"""

from typing import NamedTuple
from urllib.parse import urlencode

from ensemble_lab.datasets.registry import DATASETS, TABLE
from ensemble_lab.parameter_parsing import Notice, Values, format_setting, parse_query
from ensemble_lab.utils.formatting import format_list
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings, get_setting_label
from ensemble_lab_app.settings.query_strings import parse_link

_MOVE_KEYS = ("cuts", "cut")
_TREE_KEYS = ("sample", "max_features", "max_depth", "min_leaf", "tree_seed", "map_x", "map_y")
_MAX_LISTED_LABELS = 5


class _TreeKey(NamedTuple):
    lesson: str
    step: int
    dataset: str


class SavedTrees:
    """Holds one tree per dataset and lesson step."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._trees: dict[_TreeKey, Values] = {}
        self._open_key: _TreeKey | None = None
        self._student = state.requested_settings.student
        self._table = state.table

    def synchronize(self, *, restore: bool) -> None:
        """Call after each action. Save the open tree; if `restore`, first load it on entering Grow."""
        state = self._state
        self._discard_obsolete_trees()
        previous_key = self._open_key
        self._open_key = self._get_open_key()
        if self._open_key is None:
            return
        if restore and self._open_key != previous_key and self._open_key in self._trees:
            self._restore_tree(self._trees[self._open_key])
        step_cuts = state.step.values.get("cuts", "") if state.step else ""
        if state.requested_settings.cuts in ("", step_cuts):
            self._trees.pop(self._open_key, None)
        else:
            keys = (*DATASETS[state.requested_settings.dataset].settings, *_TREE_KEYS, *_MOVE_KEYS)
            # A drawing is the user's work too, so an older version of it is never restored.
            self._trees[self._open_key] = {
                key: getattr(state.requested_settings, key) for key in keys if key != "points"
            }

    def serialize(self) -> str:
        """Return one query string per tree, separated by spaces, for the browser's history state."""
        entries = (tree_key._asdict() | values for tree_key, values in self._trees.items())
        return " ".join(
            urlencode({key: format_setting(key, value) for key, value in entry.items()}) for entry in entries
        )

    def deserialize(self, text: str) -> None:
        """Load the output of `serialize` into a new session, after its link has been opened."""
        self._student = self._state.requested_settings.student
        for link in text.split():
            values, notices = parse_query(PageSettings, parse_link(link))
            if not notices:
                tree_key = _TreeKey(*(values.pop(field) for field in _TreeKey._fields))
                self._trees[tree_key] = values

    def _get_open_key(self) -> _TreeKey | None:
        settings = self._state.requested_settings
        is_growing = self._state.resolved.view.grows_own_tree
        return _TreeKey(settings.lesson, settings.step, settings.dataset) if is_growing else None

    def _discard_obsolete_trees(self) -> None:
        """Discard the trees of the previous student, and those of a replaced upload."""
        state = self._state
        if state.requested_settings.student != self._student:
            self._trees.clear()
        if self._table is not None and state.table is not self._table:
            self._trees = {key: values for key, values in self._trees.items() if key.dataset != TABLE.name}
        self._student = state.requested_settings.student
        self._table = state.table

    def _restore_tree(self, values: Values) -> None:
        """Apply a saved tree's settings, with a notice that names the controls that changed."""
        state = self._state
        changes = {
            key: value for key, value in values.items() if value != getattr(state.requested_settings, key)
        }
        if not changes:
            return
        state.update_settings(**changes)
        labels = [
            get_setting_label(key)
            for key in changes
            if key not in _MOVE_KEYS and state.resolved.is_applicable(key)
        ]
        if labels:
            label_list = format_list(labels, _MAX_LISTED_LABELS)
            state.show_notice(Notice(f"Your tree is back, with its own values of {label_list}."))
