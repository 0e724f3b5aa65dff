"""The lab as a full page, under `panel serve`."""

import gc
from typing import Any
from urllib.parse import urlencode

import panel as pn
from markupsafe import Markup
from param.parameterized import no_instance_params
from tornado.ioloop import IOLoop

from ensemble_lab_app.assets import TEMPLATES, bundle_script
from ensemble_lab_app.environment import get_max_clients, load_student_catalog
from ensemble_lab_app.server import heap
from ensemble_lab_app.server.compat import SCRIPT_PATHS, get_event_loop
from ensemble_lab_app.server.executors import get_shared_pool
from ensemble_lab_app.server.transport import PanelTransport, SessionComponent
from ensemble_lab_app.session.session import Session
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.ui.page_layout import get_mount_options

_TEARDOWN_SECONDS = 2  # Bokeh releases a destroyed session's document within this time
_MIN_SESSIONS_PER_COLLECTION = 20


class _SessionTracker:
    """Counts the open pages, and collects the garbage of destroyed sessions.

    Documents hold reference cycles. Panel collects them only when it is idle, which a busy server never is.
    """

    def __init__(self) -> None:
        self.open_ids: set[int] = set()
        self.ids_with_upload: set[int] = set()
        self._destroyed_count = 0
        self._is_collection_scheduled = False

    def handle_destroyed(self, session_id: int) -> None:
        has_upload = session_id in self.ids_with_upload
        self.open_ids.discard(session_id)
        self.ids_with_upload.discard(session_id)
        self._destroyed_count += 1
        threshold = max(_MIN_SESSIONS_PER_COLLECTION, len(self.open_ids))
        should_collect = has_upload or self._destroyed_count >= threshold
        if should_collect and not self._is_collection_scheduled:
            self._is_collection_scheduled = True
            IOLoop.current().call_later(_TEARDOWN_SECONDS, self._collect_garbage)

    def _collect_garbage(self) -> None:
        self._destroyed_count = 0
        self._is_collection_scheduled = False
        gc.collect()
        heap.trim_heap()


_SESSIONS = _SessionTracker()


@no_instance_params  # its Parameter objects never change, so instances can share them
class PageLab(SessionComponent):
    """A lab that reads its settings from the URL, and keeps the URL and the history up to date."""

    def __init__(self) -> None:
        options = get_mount_options() | {"ownsPage": True}
        super().__init__(options=options, margin=0, sizing_mode="stretch_both")
        query_string = urlencode(pn.state.session_args, doseq=True)
        state = SessionState(parse_link(query_string), catalog=load_student_catalog())
        self._transport = PanelTransport(self)
        self._session = Session(state, self._transport, get_shared_pool())
        self._transport.call_on_loop(
            self._session.start_loading
        )  # compute while the browser loads its scripts

    def receive_action(self, action: Any) -> None:
        if action.get("do") == "bye":
            _SESSIONS.open_ids.discard(id(self))
        elif action.get("do") == "upload":
            _SESSIONS.ids_with_upload.add(id(self))
        super().receive_action(action)


def serve_page() -> None:
    """Build one client's document. `panel serve app` calls this in a worker thread."""
    document = pn.state.curdoc
    assert document is not None and document.session_context is not None
    if len(_SESSIONS.open_ids) >= get_max_clients():
        document.template = TEMPLATES.get_template("full.html")
        return
    pn.config.browser_info = False  # it would cost a model and seven messages
    lab = PageLab()
    lab.server_doc(document, title="Ensemble Lab", location=False)

    session_id = id(lab)
    loop = get_event_loop()
    _SESSIONS.open_ids.add(session_id)
    pn.state.on_session_destroyed(lambda _context: loop.add_callback(_SESSIONS.handle_destroyed, session_id))

    document.config.update(reconnect_session=False, notify_connection_status=False, notifications=None)
    request_path = getattr(document.session_context.request, "path", "")  # type: ignore[attr-defined]
    root = "../" if request_path.endswith("app/") else ""
    document.template = TEMPLATES.get_template("page.html")
    document.template_variables.update(
        scripts=[root + path for path in SCRIPT_PATHS], reload=Markup(bundle_script("reload.js"))
    )
