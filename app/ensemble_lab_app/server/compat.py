"""Every use of Panel's and Bokeh's internals."""

from collections.abc import Iterable
from typing import Any, cast

import panel as pn
from bokeh import __version__ as bokeh_version
from bokeh.server.urls import toplevel_patterns
from panel.custom import JSComponent
from panel.models.esm import ReactiveESM
from tornado.ioloop import IOLoop
from tornado.web import RequestHandler

# The scripts that the page needs. Panel's own list adds WebGL and its style sheets.
SCRIPT_PATHS = (
    *(f"static/js/{name}.min.js?v={bokeh_version}" for name in ("bokeh", "bokeh-widgets")),
    f"static/extensions/panel/panel.min.js?v={pn.__version__}",
    "static/extensions/panel/bundled/reactiveesm/" + ReactiveESM.__javascript_raw__[0].split("/npm/")[-1],
)


class MessagingComponent(JSComponent):
    """A component that can send messages, and is told when it is no longer shown anywhere."""

    @classmethod
    def exclude_from_model(cls, parameter_names: Iterable[str]) -> None:
        """Keep parameters that were added after the class definition out of the Bokeh model."""
        excluded = dict.fromkeys(parameter_names)
        cls._rename = {**cls._rename, **excluded}
        cls._property_mapping.update(excluded)  # Panel caches this when the class is defined

    def send_message(self, message: Any) -> None:
        self._send_msg(message)

    def handle_removal(self) -> None:
        """Called when its last view is removed, from a served page or from a notebook."""

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        if not self._models:
            self.handle_removal()


def get_event_loop() -> IOLoop:
    """Return the server's event loop, even in a worker thread of Bokeh's. With no server, this thread's."""
    context: Any = pn.state.curdoc and pn.state.curdoc.session_context
    return cast(IOLoop, context.server_context.application_context.io_loop) if context else IOLoop.current()


def add_routes(handlers: dict[str, type[RequestHandler]]) -> None:
    """Serve these URL patterns ahead of Panel's own. It must be called before the server is created.

    Panel's public way is the flag `--plugins`, which plain `panel serve app` would not have.
    """
    routes: list[Any] = list(handlers.items())
    toplevel_patterns[:0] = [route for route in routes if route not in toplevel_patterns]
