"""The routes and lifecycle hooks that `app/app_hooks.py` adds to Panel's server."""

import asyncio
import gc
import sys
from contextlib import suppress
from typing import Any

from tornado.web import RequestHandler

from ensemble_lab_app.environment import announce_course
from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import Job, JobUpdate
from ensemble_lab_app.server import compat, heap
from ensemble_lab_app.server.executors import get_shared_pool
from ensemble_lab_app.ui.thumbnails import create_thumbnail_styles

_HEALTH_TIMEOUT_SECONDS = 8
_OPEN_FILE_LIMIT = 10_240  # the maximum on macOS


class RootHandler(RequestHandler):
    """Redirects to the app with the query string, which Panel's own redirect drops."""

    def get(self) -> None:
        directory = self.request.path.rpartition("/")[2] or "."
        self.redirect(f"{directory}/app?{self.request.query}".removesuffix("?"))


class HealthHandler(RequestHandler):
    """Answers 503 unless a quick and a long job both succeed. Panel's `/liveness` runs no job."""

    async def get(self) -> None:
        updates: asyncio.Queue[JobUpdate] = asyncio.Queue()
        # The jobs are not cancelled after a timeout, so that the watchdog replaces a stalled worker.
        for is_long in (False, True):
            get_shared_pool().submit(Job(tasks.check_health, is_long=is_long), updates.put_nowait)
        try:
            async with asyncio.timeout(_HEALTH_TIMEOUT_SECONDS):
                error = await _wait_for_error(updates, job_count=2)
        except TimeoutError:
            error = "No worker answered in time."
        self.set_status(503 if error else 200)
        self.write({"ok": not error, "problem": error})


async def _wait_for_error(updates: asyncio.Queue[JobUpdate], job_count: int) -> str:
    """Return the first error of `job_count` one-step jobs, or "" if they all succeed."""
    for _ in range(job_count):
        update = await updates.get()
        if update.error:
            return update.error
    return ""


def add_routes() -> None:
    compat.add_routes({"/?": RootHandler, "/health": HealthHandler})


def on_server_loaded(_context: Any) -> None:
    _raise_open_file_limit()
    announce_course()
    get_shared_pool()
    heap.set_mmap_threshold()
    create_thumbnail_styles()
    gc.freeze()  # the libraries' objects are permanent, and traversing them would pause every session
    gc.set_threshold(20_000)  # full collections run when sessions are destroyed


def process_request(request: Any) -> dict[str, Any]:
    """Remove any session ID from a page or websocket request, before Bokeh assigns it a session.

    Clients that name the same session would share its document, and so see each other's uploads.
    """
    for key in ("bokeh-session-id", "bokeh-token"):
        request.arguments.pop(key, None)
    return {}


def _raise_open_file_limit() -> None:
    """Each client holds several sockets, and the default limit on macOS is 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        requested = _OPEN_FILE_LIMIT if hard == resource.RLIM_INFINITY else min(_OPEN_FILE_LIMIT, hard)
        if 0 <= soft < requested:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (requested, hard))
