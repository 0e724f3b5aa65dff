"""The main loop of a worker process.

Importing this module configures the process and loads the libraries, so only the fork server and the
workers may import it.
"""

import gc
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl+C
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

from ensemble_lab_app.execution import tasks  # noqa: E402
from ensemble_lab_app.execution.inline import InlineExecutor  # noqa: E402
from ensemble_lab_app.execution.launcher import ProcessConfig  # noqa: E402
from ensemble_lab_app.execution.remote import Command, CommandHandler  # noqa: E402

tasks.warm_up()
gc.freeze()  # a collection would write to the libraries' objects, and so copy their shared pages
gc.set_threshold(20_000)  # a refit allocates thousands of objects and no cycles


def serve_commands(config: ProcessConfig, commands: Connection, updates: Connection) -> None:
    """Run an inline executor, and apply the pending commands before each of its steps."""
    if sys.platform != "win32":
        os.nice(config.niceness)  # after the imports, which a busy server would otherwise starve
    executor = InlineExecutor(
        public_bytes=config.public_cache_bytes,
        table_bytes=config.table_cache_bytes,
        all_tables_bytes=config.table_cache_bytes,
    )
    handler = CommandHandler(executor, lambda job_id, update: updates.send((job_id, update)))
    pending_commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
    threading.Thread(target=_receive_commands, args=(commands, pending_commands), daemon=True).start()

    with suppress(BrokenPipeError):  # the server has exited
        while True:
            while not executor.is_busy or not pending_commands.empty():
                handler.handle_command(pending_commands.get())
            executor.step()


def _receive_commands(commands: Connection, pending_commands: queue.SimpleQueue[Command]) -> None:
    """Exit when the connection closes, even during a step. It closes however the server ends."""
    try:
        while True:
            pending_commands.put(commands.recv())
    finally:
        os._exit(0)
