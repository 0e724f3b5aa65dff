"""Websocket clients that implement enough of Bokeh's protocol to load a page and move its controls."""

import asyncio
import base64
import itertools
import json
import re
import shutil
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from playwright.async_api import async_playwright
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

TIMEOUT_SECONDS = 120
_UPLOAD_TIMEOUT_SECONDS = 600
_REQUEST_TIMEOUTS = {"connect_timeout": TIMEOUT_SECONDS, "request_timeout": TIMEOUT_SECONDS}
_WAIT_UNTIL_PAINTED_SCRIPT = """async (lab) => {
  const containers = [...lab.querySelectorAll("[data-chart]")];
  const isPainted = () => containers.every(({chart}) => chart?.view?.has_finished());
  do await new Promise(requestAnimationFrame); while (!isPainted());
}"""

AsyncHTTPClient.configure(None, max_clients=1000)


@dataclass(frozen=True)
class Latency:
    """Seconds until the first and the final charts arrived. None means that the timeout came first."""

    first: float | None
    final: float | None


class _BokehClient:
    """A connection to a Bokeh session. A subclass implements `_handle_event`."""

    def __init__(self):
        self._message_ids = itertools.count()
        self._message_received = asyncio.Event()
        self._socket = None
        self._receiver_task = None

    def close(self):
        self._receiver_task.cancel()
        self._socket.close()

    async def _connect(self, url, settings):
        """Open a session, and return its serialized document."""
        page_url = f"{url}?{urlencode(settings)}"
        response = await AsyncHTTPClient().fetch(page_url, **_REQUEST_TIMEOUTS)
        token = re.search(rb'"token":\s*"([^"]+)"', response.body)
        if token is None:
            raise RuntimeError(f"{page_url} has no session token. The server may be at --max-visitors.")
        request = HTTPRequest(f"ws{url.removeprefix('http')}/ws", **_REQUEST_TIMEOUTS)
        self._socket = await websocket_connect(
            request, subprotocols=["bokeh", token[1].decode()], compression_options={}, max_message_size=2**27
        )
        self._socket.protocol.set_nodelay(True)  # as browsers do
        await self._read_message()  # the server's ACK
        self._write_message("PULL-DOC-REQ", {})
        message_type = None
        while message_type != "PULL-DOC-REPLY":
            message_type, content = await asyncio.wait_for(self._read_message(), TIMEOUT_SECONDS)
        # As in a browser, this event turns on Panel's batched sending.
        self._send_event("document_ready")
        self._receiver_task = asyncio.create_task(self._receive_messages())
        return content

    async def _read_fragment(self):
        fragment = await self._socket.read_message()
        if fragment is None:
            raise ConnectionError("The server closed the websocket.")
        return fragment

    async def _read_message(self):
        """Return the type and the content of the next message, and discard its binary buffers."""
        header = json.loads(await self._read_fragment())
        await self._read_fragment()  # the metadata
        content = await self._read_fragment()
        for _ in range(2 * header.get("num_buffers", 0)):  # a buffer has a header and a payload
            await self._read_fragment()
        return header["msgtype"], json.loads(content)

    async def _receive_messages(self):
        try:
            while True:
                message_type, content = await self._read_message()
                if message_type == "ERROR":
                    raise RuntimeError(content["text"])
                for event in content.get("events", ()):
                    self._handle_event(event)
                self._message_received.set()
        finally:
            self._message_received.set()

    def _write_message(self, message_type, content):
        header = {"msgid": str(next(self._message_ids)), "msgtype": message_type}
        metadata = {}
        for fragment in (header, metadata, content):
            self._socket.write_message(json.dumps(fragment))

    def _send_event(self, name, **values):
        data = {"type": "event", "name": name, "values": _serialize_map(values)}
        event = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}
        self._write_message("PATCH-DOC", {"events": [event]})

    def _set_model_attribute(self, model_id, attribute, value):
        event = {"kind": "ModelChanged", "model": {"id": model_id}, "attr": attribute, "new": value}
        self._write_message("PATCH-DOC", {"events": [event]})

    async def _wait_until(self, condition):
        while not condition():
            if self._receiver_task.done():
                self._receiver_task.result()  # raises the exception that ended it
            self._message_received.clear()
            await self._message_received.wait()


class BaselineClient(_BokehClient):
    async def load_page(self, url, **settings):
        """Connect to baseline_page.py, whose document already contains its first charts."""
        document = await self._connect(url, settings)
        self._noise_slider_id = _find_model_id(document, "title", "Noise")
        self._chart_title = ""
        return self

    async def set_noise(self, noise):
        self._set_model_attribute(self._noise_slider_id, "value", noise)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._wait_until(lambda: self._chart_title.endswith(f"{noise:.2f}"))

    def _handle_event(self, event):
        if event.get("attr") == "text":
            self._chart_title = event["new"]


class LabClient(_BokehClient):
    def __init__(self):
        super().__init__()
        self.link = ""
        self.render_count = 0  # views with charts that have been received
        self._component_id = None
        self._action_id = 0
        self._acknowledged_id = ""
        self._action_time = 0.0
        self._serial = 0
        self._css_classes = ()
        self._has_charts = False

    @property
    def is_busy(self):
        return not self._is_acknowledged or "busy" in self._css_classes

    @property
    def has_table(self):
        return "dataset=table" in self.link

    @property
    def _is_acknowledged(self):
        return self._acknowledged_id == str(self._action_id)

    @property
    def _has_current_charts(self):
        return self._is_acknowledged and "stale" not in self._css_classes and self._has_charts

    async def open_page(self, url, **settings):
        """Connect and request the view, without waiting for its charts."""
        start_time = time.perf_counter()
        document = await self._connect(url, settings)
        self._component_id = _find_model_id(document, "class_name", "PageLab")
        link = urlencode(settings)
        self.send_action("open", link=link, origin=link)
        self.send_action("hello", address=url)
        self._action_time = start_time
        return self

    async def load_page(self, url, **settings):
        """Connect, and wait for the view's final charts."""
        await self.open_page(url, **settings)
        await self.wait_until_idle()
        return self

    def send_action(self, action, **fields):
        self._action_id += 1
        self._action_time = time.perf_counter()
        message = _serialize_map({"do": action, **fields, "id": self._action_id})
        self._send_event("data_event", model={"id": self._component_id}, data=message)

    def set_setting(self, key, value):
        self.send_action("set", key=key, value=str(value))

    async def set_noise(self, noise):
        self.set_setting("noise", noise)
        await self.wait_until_idle()

    async def measure_latency(self, timeout, first_only=False):
        """Return the latency of the last action. `timeout` is also counted from that action."""
        first = final = None
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout - (time.perf_counter() - self._action_time)):
                await self._wait_until(lambda: self._has_current_charts)
                first = time.perf_counter() - self._action_time
                if not (first_only and self.is_busy):
                    await self.wait_until_idle(timeout)
                    final = time.perf_counter() - self._action_time
        return Latency(first, final)

    async def wait_until_idle(self, timeout=TIMEOUT_SECONDS):
        async with asyncio.timeout(timeout):
            await self._wait_until(lambda: not self.is_busy)

    async def upload_table(self, content):
        """Wait until the table is rejected, or is read and being fitted. Return whether it was accepted."""
        encoded_content = base64.b64encode(content).decode()
        self.send_action("upload", name="table.csv", size=len(content), content=encoded_content)
        async with asyncio.timeout(_UPLOAD_TIMEOUT_SECONDS):
            await self._wait_until(lambda: self._is_acknowledged)
            self.send_action("ping")  # as the page does
            await self._wait_until(lambda: self.has_table or not self.is_busy)
        return self.has_table

    def close(self):
        self.send_action("bye")
        super().close()

    def _handle_event(self, event):
        if event.get("msg_data", {}).get("name") != "esm_event":
            return
        values = _deserialize_map(event["msg_data"]["values"])
        message = _deserialize_map(values["data"])
        if message["serial"] > self._serial:  # Panel may deliver messages out of order
            self._serial = message["serial"]
            self._acknowledged_id = message["ack"]
            self._css_classes = message["classes"]
            self.link = message["link"]
        view_html = _deserialize_map(message["slots"]).get("view")
        if not view_html:
            return
        self._has_charts = "data-chart" in view_html  # chart data comes in the same message as the HTML
        if self._has_charts:
            self.render_count += 1
        if failure := re.search(r'class="notice failure"[^>]*>([^<]*)', view_html):
            raise RuntimeError(f"The view failed for link={self.link!r}: {failure[1]}")


class BrowserClient:
    """A page in Chromium. Each method waits until the charts are painted."""

    def __init__(self, page):
        self._page = page

    async def load_page(self, url):
        await self._page.goto(url, wait_until="commit")
        await self._wait_until_painted()

    async def click_button(self, name):
        await self._page.get_by_role("button", name=name, exact=True).dispatch_event("click")
        await self._wait_until_painted()

    async def _wait_until_painted(self):
        idle_lab = self._page.locator(".lab.ready:not(.busy):not(.sending)")
        await idle_lab.evaluate(_WAIT_UNTIL_PAINTED_SCRIPT, timeout=1000 * TIMEOUT_SECONDS)


@asynccontextmanager
async def launch_browser_client():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1366, "height": 768})
        yield BrowserClient(page)


def _serialize_map(values):
    return {"type": "map", "entries": list(values.items())}


def _deserialize_map(serialized):
    return dict(serialized.get("entries", ()))


def _find_model_id(node, attribute, value):
    """Return the id of the first model in a serialized document whose `attribute` is `value`, or None."""
    if isinstance(node, dict):
        if node.get("attributes", {}).get(attribute) == value:
            return node["id"]
        return _find_model_id(list(node.values()), attribute, value)
    if isinstance(node, list):
        for child in node:
            if model_id := _find_model_id(child, attribute, value):
                return model_id
    return None
