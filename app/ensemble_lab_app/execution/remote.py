"""The protocol between a pool and an inline executor in another process or web worker."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ensemble_lab.datasets.registry import DATASETS, register_table
from ensemble_lab.datasets.table import Table
from ensemble_lab_app.execution.executor import Cancel, Job, JobUpdate, Listener
from ensemble_lab_app.execution.inline import InlineExecutor

_CRASH_MESSAGE = "The lab's worker stopped while computing this."
_FAILED_START_COST = 0.25  # of one attempt, since the job is not the cause


class RegisterDataset(NamedTuple):
    name: str
    table: Table


class SetOwnerTable(NamedTuple):
    owner: str
    table: Table | None  # None releases the owner


class SubmitJob(NamedTuple):
    job_id: int
    job: Job  # without its table, which is sent only once
    has_table: bool


class CancelJob(NamedTuple):
    job_id: int


Command = RegisterDataset | SetOwnerTable | SubmitJob | CancelJob


class RemoteWorker(ABC):
    """The pool's end of the protocol. A subclass starts the interpreter and carries the messages."""

    def __init__(self) -> None:
        self._is_started = False
        self._job_ids = itertools.count()
        self._listeners: dict[int, Listener] = {}  # by job ID
        self._sent_tables: dict[str, Table] = {}  # by owner
        self._sent_dataset_names: set[str] = set()

    @abstractmethod
    def _launch(self) -> None:
        """Start a new interpreter without blocking."""

    @abstractmethod
    def _send(self, command: Command) -> None:
        """Deliver `command` in order, even if the interpreter is still starting."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Drop the connection to the current interpreter, and any unsent commands."""

    @property
    def job_count(self) -> int:
        return len(self._listeners)

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            self._launch()

    def stop(self) -> None:
        """Discard the interpreter. The next job starts a new one."""
        self._disconnect()
        self._is_started = False
        self._sent_tables.clear()
        self._sent_dataset_names.clear()

    def submit(self, job: Job, listener: Listener) -> Cancel:
        self.start()
        self._send_tables(job)
        job_id = next(self._job_ids)
        self._listeners[job_id] = listener
        bare_job = replace(job, table=None, affinity=None)
        self._send(SubmitJob(job_id, bare_job, has_table=job.table is not None))
        return partial(self._cancel, job_id)

    def release_owner(self, owner: str) -> None:
        if self._sent_tables.pop(owner, None) is not None:
            self._send(SetOwnerTable(owner, None))

    def _send_tables(self, job: Job) -> None:
        """Send the course's tables and the job's upload, unless the interpreter already has them."""
        for name, dataset in DATASETS.items():
            if dataset.table is not None and name not in self._sent_dataset_names:
                self._sent_dataset_names.add(name)
                self._send(RegisterDataset(name, dataset.table))
        if job.table is not None and self._sent_tables.get(job.owner) is not job.table:
            self._sent_tables[job.owner] = job.table
            self._send(SetOwnerTable(job.owner, job.table))

    def _cancel(self, job_id: int) -> None:
        listener = self._listeners.pop(job_id, None)
        if listener is not None and self._is_started:
            self._send(CancelJob(job_id))

    def _deliver_update(self, job_id: int, update: JobUpdate) -> None:
        if listener := self._listeners.get(job_id):
            if update.is_final:
                del self._listeners[job_id]
            listener(update)

    def _fail_jobs(self, retry_cost: float = 1, error: str = _CRASH_MESSAGE) -> None:
        """Handle the interpreter's exit. The pool retries each job that has attempts left."""
        self.stop()
        for job_id in list(self._listeners):
            self._deliver_update(job_id, JobUpdate(1, error=error, retry_cost=retry_cost))

    def _handle_failed_start(self) -> None:
        self._fail_jobs(_FAILED_START_COST)


class CommandHandler:
    """The worker's end of the protocol: applies commands to `executor`, and sends back its updates."""

    def __init__(self, executor: InlineExecutor, send_update: Callable[[int, JobUpdate], None]) -> None:
        self._executor = executor
        self._send_update = send_update
        self._tables: dict[str, Table] = {}  # by owner
        self._cancels: dict[int, Cancel] = {}  # by job ID

    def handle_command(self, command: Command) -> None:
        match command:
            case RegisterDataset(name, table):
                register_table(name, table)
            case SetOwnerTable(owner, table):
                self._tables.pop(owner, None)
                self._executor.release_owner(owner)
                if table is not None:
                    self._tables[owner] = table
            case SubmitJob(job_id, job, has_table):
                if has_table:
                    job = replace(job, table=self._tables[job.owner])
                self._cancels[job_id] = self._executor.submit(job, partial(self._handle_update, job_id))
            case CancelJob(job_id):
                if cancel := self._cancels.pop(job_id, None):
                    cancel()

    def _handle_update(self, job_id: int, update: JobUpdate) -> None:
        if update.is_final:
            del self._cancels[job_id]
        self._send_update(job_id, update)
