"""Tasks that report where and when they ran. Workers import them by name."""

import itertools
import os
import time

from threadpoolctl import threadpool_info


def run_forever(_context, label):
    """Yield `label` and the step's index after every 0.05 s of CPU time."""
    for step_index in itertools.count():
        deadline = time.process_time() + 0.05
        while time.process_time() < deadline:
            pass
        yield 0.5, (label, step_index)


def append_forever(_context, path):
    while True:
        with open(path, "ab") as file:
            file.write(b".")
        yield 0.5, "appended"


def get_pid(_context, _payload):
    yield 1, os.getpid()


def get_niceness(_context, _payload):
    yield 1, os.nice(0)


def get_thread_counts(_context, _payload):
    yield 1, {pool_info["num_threads"] for pool_info in threadpool_info()}


def exit_process(_context, path):
    with open(path, "ab") as file:
        file.write(b".")
    os._exit(1)
    yield


class Marker:
    nbytes = 1


def find_and_set_marker(context, _payload):
    """Yield whether an earlier job left a marker in this job's cache."""
    was_cached = context.cache.get_item("marker") is not None
    context.cache.put_item("marker", Marker())
    yield 1, was_cached
