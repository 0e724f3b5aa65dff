"""The site's second web worker. It runs the jobs whose steps are long enough to delay a slider."""

import pickle
import time
from collections.abc import Collection

from ensemble_lab_app.execution import tasks
from ensemble_lab_app.execution.executor import JobUpdate
from ensemble_lab_app.execution.pool import MAX_ATTEMPTS
from ensemble_lab_app.execution.remote import Command, CommandHandler, RemoteWorker
from ensemble_lab_app.static_site.bridge import (
    TIME_SLICE_SECONDS,
    Bridge,
    PackageInstaller,
    Uint8Array,
    create_executor,
    run_until,
)

_OUT_OF_MEMORY_MESSAGE = "This needs more memory than the browser gives a page. Use fewer rows or trees."


class BackgroundWorkerProxy(RemoteWorker):
    """Represents the background worker in the session worker's pool."""

    def __init__(self, bridge: Bridge, is_available: bool) -> None:
        super().__init__()
        self.is_available = is_available  # False if the device has too little memory, or a start has failed
        self._bridge = bridge
        self._is_ready = False
        self._unsent_commands: list[Command] = []

    def start_if_available(self) -> None:
        if self.is_available:
            self.start()

    def handle_ready(self) -> None:
        self._is_ready = True
        while self._unsent_commands:
            self._send(self._unsent_commands.pop(0))

    def handle_update(self, data: Uint8Array) -> None:
        job_id, update = pickle.loads(data.to_bytes())
        self._deliver_update(job_id, update)

    def handle_exit(self, is_out_of_memory: bool) -> None:
        if not self._is_ready:
            self.is_available = False
            self._handle_failed_start()
        elif is_out_of_memory:
            self._fail_jobs(retry_cost=MAX_ATTEMPTS, error=_OUT_OF_MEMORY_MESSAGE)
        else:
            self._fail_jobs()

    def _launch(self) -> None:
        self._bridge.start_background_worker()

    def _send(self, command: Command) -> None:
        if self._is_ready:
            self._bridge.send_command(pickle.dumps(command))
        else:
            self._unsent_commands.append(command)

    def _disconnect(self) -> None:
        self._is_ready = False
        self._unsent_commands.clear()


class BackgroundWorker:
    """The entry point inside the background worker."""

    def __init__(self, bridge: Bridge, on_demand_modules: Collection[str]) -> None:
        self.installer = PackageInstaller(bridge, on_demand_modules)
        self._bridge = bridge
        self._executor = create_executor(bridge, self.installer)
        self._handler = CommandHandler(self._executor, self._send_update)
        tasks.warm_up()

    def receive_message(self, data: Uint8Array) -> None:
        command = pickle.loads(data.to_bytes())
        self._handler.handle_command(command)

    def run_time_slice(self) -> bool:
        """Run jobs for one time slice, and return whether there is more to do."""
        run_until(self._executor, time.monotonic() + TIME_SLICE_SECONDS)
        return self._executor.is_busy

    def _send_update(self, job_id: int, update: JobUpdate) -> None:
        self._bridge.send_update(pickle.dumps((job_id, update)))
