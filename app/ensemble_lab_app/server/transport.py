"""The Panel component that holds a session, and the transport for its messages."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import panel as pn
import param
from panel.io.state import set_curdoc
from tornado.ioloop import IOLoop

from ensemble_lab_app.assets import bundle_script
from ensemble_lab_app.server.compat import MessagingComponent, get_event_loop
from ensemble_lab_app.session.messages import Message
from ensemble_lab_app.session.session import Session


class SessionComponent(MessagingComponent):
    """Connects the page's script to a session. A subclass creates `_transport` and `_session`."""

    options = param.Dict(constant=True, doc="The options that the script needs before the first message")

    _esm = bundle_script("component.js")
    _transport: PanelTransport
    _session: Session

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)  # type: ignore[no-untyped-call]
        self.on_msg(self._schedule_action)

    def receive_action(self, action: Any) -> None:
        self._session.handle_message(action)

    def handle_removal(self) -> None:
        self._transport.call_on_loop(self._session.close)

    def _schedule_action(self, event: Any) -> None:
        self._transport.call_in_document(partial(self.receive_action, event.data))


class PanelTransport:
    """Sends a session's messages through a component, and calls `on_sent` after each.

    Bokeh runs a server's app script and synchronous callbacks in worker threads. Sessions and executors are
    not thread-safe, so this class moves every call into them onto the event loop.
    """

    def __init__(self, component: SessionComponent, on_sent: Callable[[], None] = lambda: None) -> None:
        self._component = component
        self._on_sent = on_sent
        document = pn.state.curdoc
        self.is_served = document is not None and document.session_context is not None
        self._document = document if self.is_served else None
        self._server_loop = get_event_loop() if self.is_served else None

    def send(self, message: Message) -> None:
        self._component.send_message(message)
        self._on_sent()

    def schedule_callback(self, callback: Callable[[], None], delay: float = 0) -> None:
        loop = self._server_loop or IOLoop.current()
        loop.add_callback(self._call_after_other_sessions, callback, delay)

    def call_on_loop(self, callback: Callable[[], None]) -> None:
        if self._server_loop:
            self._server_loop.add_callback(callback)
        else:
            callback()

    def call_in_document(self, callback: Callable[[], None]) -> None:
        """Call back on the event loop, with the lock that a server's document needs for any change."""
        if self._document is not None and self._document.session_context is not None:
            self._document.add_next_tick_callback(partial(self._call_with_document, callback))
        else:
            self.call_on_loop(callback)

    async def _call_after_other_sessions(self, callback: Callable[[], None], delay: float) -> None:
        """Admit one session per iteration of the loop.

        Otherwise the writes of many sessions interleave, and all of them finish as late as the last.
        """
        if delay:
            await asyncio.sleep(delay)
        async with _get_admission_lock(IOLoop.current()):
            await asyncio.sleep(0)
        self.call_in_document(callback)

    async def _call_with_document(self, callback: Callable[[], None]) -> None:
        """This is a coroutine because Bokeh awaits those on the event loop, not in a thread."""
        with set_curdoc(self._document):
            callback()


@cache
def _get_admission_lock(_loop: IOLoop) -> asyncio.Lock:
    return asyncio.Lock()
