"""Messages from a served component to a real socket."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import panel as pn
from bokeh.util.token import generate_jwt_token, generate_session_id
from tornado.websocket import websocket_connect

from ensemble_lab_app.server.transport import PanelTransport, SessionComponent

MAX_ITERATIONS = 12


async def write_message(socket, kind, content):
    for part in ({"msgid": kind, "msgtype": kind}, {}, content):
        await socket.write_message(json.dumps(part))


async def read_until(socket, text):
    """Return the frames read, up to the first that contains `text`."""
    frames = [""]
    async with asyncio.timeout(10):
        while text not in frames[-1]:
            frames.append(await socket.read_message())
    return frames


def test_callbacks_run_on_the_event_loop_and_no_message_is_lost_behind_a_busy_socket():
    """The second message follows the first by every number of loop iterations, to cover each interleaving."""
    transports, threads = [], []

    def create_page():
        component = SessionComponent()
        component._transport = PanelTransport(component)
        component.receive_action = lambda _action: threads.append(threading.current_thread())
        transports.append(component._transport)
        component.handle_removal = lambda: None
        return component

    async def run_client():
        server = pn.serve(create_page, port=0, address="127.0.0.1", start=False, show=False, verbose=False)
        server.start()
        token = generate_jwt_token(generate_session_id())
        socket = await websocket_connect(f"ws://127.0.0.1:{server.port}/ws", subprotocols=["bokeh", token])
        await read_until(socket, "ACK")
        await write_message(socket, "PULL-DOC-REQ", {})
        await read_until(socket, "PULL-DOC-REPLY")
        ready = {"type": "event", "name": "document_ready", "values": {"type": "map", "entries": []}}
        event = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": ready}
        await write_message(socket, "PATCH-DOC", {"events": [event]})
        await read_until(socket, '"OK"')
        [transport], [session] = transports, server.get_sessions("/")
        root_id = session.document.roots[0].id
        [connection] = session._subscribed_connections

        action = {"type": "map", "entries": [["model", {"id": root_id}], ["data", "ping"]]}
        event["msg_data"] = {"type": "event", "name": "data_event", "values": action}
        await write_message(socket, "PATCH-DOC", {"events": [event]})

        def send_and_unlock(text):
            threads.append(threading.current_thread())
            transport.send({"text": text})
            connection._socket.write_lock.release()

        frames = []
        try:
            for iteration_count in range(MAX_ITERATIONS):
                await connection._socket.write_lock.acquire()  # as while Bokeh acknowledges an action
                transport.schedule_callback(partial(send_and_unlock, f"first-{iteration_count}"))
                for _ in range(iteration_count):
                    await asyncio.sleep(0)
                transport.schedule_callback(partial(transport.send, {"text": f"second-{iteration_count}"}))
                frames += await read_until(socket, f"second-{iteration_count}")
        finally:
            socket.close()
            server.stop()
        return re.findall(r"(?:first|second)-\d+", "".join(frames))

    with ThreadPoolExecutor(1) as executor:  # Playwright may be running a loop in the main thread
        loop_thread = executor.submit(threading.current_thread).result()
        messages = executor.submit(asyncio.run, run_client()).result()
    assert messages == [
        f"{name}-{iteration_count}"
        for iteration_count in range(MAX_ITERATIONS)
        for name in ("first", "second")
    ]
    assert threads == [loop_thread] * (1 + MAX_ITERATIONS)
