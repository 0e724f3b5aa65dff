"""The lab as a Panel component."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

import param

from ensemble_lab.api import to_table
from ensemble_lab.datasets.registry import TABLE
from ensemble_lab.parameter_parsing import Values, extract_estimator, format_setting, format_settings_help
from ensemble_lab.utils.registry import Registry
from ensemble_lab_app.environment import load_student_catalog
from ensemble_lab_app.server.executors import get_shared_inline_executor, get_shared_pool
from ensemble_lab_app.server.parameters import create_parameter
from ensemble_lab_app.server.transport import PanelTransport, SessionComponent
from ensemble_lab_app.session.session import Session
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.ui.page_layout import get_mount_options

_DATA_KEYS = ("data", "target", "task", "group")


class Lab(SessionComponent):
    """The whole lab, for a notebook or a Panel layout: `Lab(dataset="moons", view="decomposition")`.

    Each setting is a parameter, which Python can set and watch. `data` is a DataFrame or a path, and
    `target`, `task` and `group` say how to read it. A served lab computes in worker processes, unless
    `in_process` or given an estimator, whose class they may be unable to import.
    """

    data: Any = param.Parameter(doc="A DataFrame, (X, y), or the path of a table")
    learner: Any = param.Parameter(default="tree", doc="A learner's name, or a scikit-learn estimator")
    target = param.String(default=None, doc="The column to predict")
    task: Any = param.Selector(objects=["auto", "classes", "regression"], doc="What the target holds")
    group = param.String(
        default=None, doc='The column whose equal values stay together in a split, or "none"'
    )

    # The session sends its own messages, so none of these parameters is a property of the Bokeh model.
    _rename: ClassVar[Mapping[str, str | None]] = dict.fromkeys(("learner", *_DATA_KEYS))

    def __init__(self, *, in_process: bool = False, **params: Any) -> None:
        # Unknown names count as settings, so that their validation can suggest the intended one.
        setting_keys = [key for key in params if key in PageSettings.schema or key not in Lab.param]
        settings = {key: params.pop(key) for key in setting_keys}
        self._state = _create_initial_state(settings, params)
        _declare_parameters(Registry.revision)  # reading the course may have registered its tables
        params.setdefault("sizing_mode", "fixed" if params.get("width") else "stretch_width")
        params |= self.values()
        if self._state.estimator:
            params["learner"] = settings["learner"]
        super().__init__(options=get_mount_options(), **params)

        self._transport = PanelTransport(self, on_sent=self._copy_state_to_parameters)
        use_pool = self._transport.is_served and not in_process and not self._state.estimator
        executor = get_shared_pool() if use_pool else get_shared_inline_executor()
        self._session = Session(self._state, self._transport, executor)
        self.param.watch(self._handle_setting_change, list(PageSettings.schema))
        self.param.watch(self._handle_data_change, list(_DATA_KEYS))

    def values(self) -> Values:
        """Return the value of every setting, by key."""
        return {key: getattr(self._state.requested_settings, key) for key in PageSettings.schema}

    def _handle_setting_change(self, *events: param.parameterized.Event) -> None:
        # Use only the events' values: a user's watcher may set one parameter while others are being copied.
        new_values = {event.name: event.new for event in events}
        settings, estimator = extract_estimator(new_values)
        current = self._state.requested_settings
        changed = {key: value for key, value in settings.items() if value != getattr(current, key)}
        if estimator or ("learner" in settings and self._state.estimator):
            self._state.estimator = estimator
            changed.setdefault("learner", current.learner)
        if changed:
            self._state.apply_query({key: format_setting(key, value) for key, value in changed.items()})
            self._publish_state()

    def _handle_data_change(self, *_events: param.parameterized.Event) -> None:
        if self.data is not None:
            table = to_table(self.data, self.target, self._state.estimator, self.task, self.group)
            assert table is not None
            self._session.use_table(table)
        elif self._state.requested_settings.dataset == TABLE.name:
            self._state.update_settings(dataset=PageSettings().dataset)
        self._publish_state()

    def _publish_state(self) -> None:
        self._copy_state_to_parameters()
        self._session.schedule_update()

    def _copy_state_to_parameters(self) -> None:
        values = self.values()
        if self._state.estimator:
            del values["learner"]
        changes = {key: value for key, value in values.items() if getattr(self, key) != value}
        if changes:
            self.param.update(**changes)


@lru_cache(1)
def _declare_parameters(_registry_revision: int) -> None:
    """Give `Lab` a parameter for each setting. It runs again only after a registry has changed."""
    for key, setting in PageSettings.schema.items():
        if key != "learner":  # `Lab` declares this one, which also accepts an estimator
            Lab.param.add_parameter(key, create_parameter(setting))
    Lab.exclude_from_model(PageSettings.schema)


_declare_parameters(Registry.revision)
Lab.__doc__ = f"{Lab.__original_doc__}\n{format_settings_help(PageSettings)}"


def _create_initial_state(settings: dict[str, Any], params: dict[str, Any]) -> SessionState:
    settings = {key: value for key, value in settings.items() if value is not None}
    settings, estimator = extract_estimator(settings)
    query = {key: format_setting(key, value) for key, value in settings.items()}
    table = to_table(
        params.get("data"), params.get("target"), estimator, params.get("task", "auto"), params.get("group")
    )
    return SessionState.create_strict(query, table, load_student_catalog(), estimator)
