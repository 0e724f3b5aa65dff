"""Firefox, driven over WebDriver BiDi. Playwright can drive only its own build of it."""

import itertools
import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import connect

from browser.servers import TIMEOUT_SECONDS, wait_until

_FIND_LAB_SCRIPT = """(function findLab(parent) {
  const hosts = [...parent.querySelectorAll("*")].filter((element) => element.shadowRoot);
  return parent.querySelector(".lab") ?? hosts.map((host) => findLab(host.shadowRoot)).find(Boolean);
})(document)"""


class Firefox:
    def __init__(self, socket) -> None:
        self.errors = []
        self._socket = socket
        self._ids = itertools.count(1)
        self._send_command("session.new", capabilities={})
        self._send_command("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send_command("browsingContext.getTree")["contexts"][0]["context"]

    def open(self, address: str) -> None:
        self._send_command("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def evaluate(self, expression: str):
        """Return the value of a JavaScript expression, in which `lab` is the lab's element."""
        script = f"(async (lab) => JSON.stringify(await ({expression}) ?? null))({_FIND_LAB_SCRIPT})"
        response = self._send_command(
            "script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=True
        )
        assert response["type"] == "success", response
        return json.loads(response["result"]["value"])

    def press(self, selector: str, key: str) -> None:
        self.evaluate(f"lab.querySelector({selector!r}).focus()")
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self._perform_actions({"type": "key", "id": "keys", "actions": actions})

    def click(self, selector: str) -> None:
        self.evaluate(f"lab.querySelector({selector!r}).scrollIntoView()")
        box = self.evaluate(f"lab.querySelector({selector!r}).getBoundingClientRect()")
        move = {"type": "pointerMove", "x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        actions = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform_actions({"type": "pointer", "id": "mouse", "actions": [move, *actions]})

    def _perform_actions(self, source) -> None:
        self._send_command("input.performActions", context=self._tab, actions=[source])

    def _send_command(self, method: str, **params):
        command_id = next(self._ids)
        self._socket.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while True:
            message = json.loads(self._socket.recv(TIMEOUT_SECONDS))
            if message.get("id") == command_id:
                break
            if message["params"]["level"] == "error":  # any other message is a log entry
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def launch_firefox(path: str, profile: Path):
    log = profile / "log"
    with log.open("w") as output:
        command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        wait_until(lambda: re.search(r"ws://\S+\n", log.read_text()), "Firefox listens")
        address = re.search(r"ws://\S+", log.read_text())[0]
        with connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait()
