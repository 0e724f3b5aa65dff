"""The executors that all sessions of a server or notebook share."""

import asyncio
import os
import threading
from functools import cache

from tornado.ioloop import IOLoop

from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.execution.pool import Pool
from ensemble_lab_app.execution.process import create_process_pool
from ensemble_lab_app.server.compat import get_event_loop

_POOL_LOCK = threading.Lock()  # Bokeh creates sessions in several threads at once


def get_shared_pool() -> Pool:
    with _POOL_LOCK:
        return _get_pool_for_process(os.getpid())


@cache
def _get_pool_for_process(_process_id: int) -> Pool:
    """Cached by process ID, because with `--num-procs` each forked server needs its own pool."""
    megabytes = os.environ.get("ENSEMBLE_LAB_MEMORY_MB")
    memory_bytes = float(megabytes) * 1e6 if megabytes else None
    loop: asyncio.AbstractEventLoop = get_event_loop().asyncio_loop  # type: ignore[attr-defined]
    return create_process_pool(loop, memory_bytes=memory_bytes)


@cache
def get_shared_inline_executor() -> InlineExecutor:
    """Return an executor that takes one step per iteration of the event loop."""
    is_scheduled = False

    def schedule_step() -> None:
        nonlocal is_scheduled
        if not is_scheduled:
            is_scheduled = True
            IOLoop.current().add_callback(run_step)

    def run_step() -> None:
        nonlocal is_scheduled
        is_scheduled = False
        if executor.is_busy:
            schedule_step()
            executor.step()

    executor = InlineExecutor(on_runnable=schedule_step)
    return executor
