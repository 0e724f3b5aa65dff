"""The command line writes output files atomically, also on errors and signals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import psutil
import pytest

resource = pytest.importorskip("resource")
COMMAND = Path(sys.executable).with_name("ensemble-lab")
LONG_RUNNING_ARGUMENTS = ["run", "compare", "n=200000", "trees=5000", "--seeds", "1-50"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command_line", ["run compare n=20 trees=1 --seeds 1-20", "export view=bootstrap n=20"]
)
def test_a_failed_write_preserves_the_existing_file(tmp_path, command_line):
    output_path = tmp_path / "key"
    output_path.write_text("last year's key")
    process = subprocess.run(
        [COMMAND, *command_line.split(), "-o", output_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2
    assert (output_path.read_text(), list(tmp_path.iterdir())) == ("last year's key", [output_path])
    assert "Cannot write" in process.stderr and "Traceback" not in process.stderr


@pytest.mark.slow
def test_the_output_path_is_validated_before_computing(tmp_path):
    command_line = [COMMAND, *LONG_RUNNING_ARGUMENTS, "-o", tmp_path / "missing directory" / "key.csv"]
    assert "No such file" in subprocess.run(command_line, capture_output=True, text=True, timeout=120).stderr


@pytest.mark.slow
def test_sigint_prints_no_traceback_and_preserves_the_existing_file(tmp_path):
    output_path = tmp_path / "key"
    output_path.write_text("last year's key")
    command_line = [COMMAND, "run", "compare", "--seeds", "1-5000", "-o", output_path]
    # A shell's background job would inherit an ignored Ctrl-C.
    with subprocess.Popen(
        command_line, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stderr.read(1)  # the progress bar has begun
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert (output_path.read_text(), list(tmp_path.iterdir())) == ("last year's key", [output_path])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command_line", "signal_number"),
    [
        ("run compare --seeds 1-5000", signal.SIGTERM),
        ("run compare --seeds 1-5000", signal.SIGHUP),
        ("run decompose replicates=3000 trees=100", signal.SIGTERM),
    ],
)
def test_termination_preserves_the_existing_file_and_stops_workers(tmp_path, command_line, signal_number):
    output_path = tmp_path / "key"
    output_path.write_text("last year's key")
    with psutil.Popen(
        [COMMAND, *command_line.split(), "-o", output_path],
        stderr=subprocess.PIPE,
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"},
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        while joblib.cpu_count() > 1 and not any(
            "LokyProcess" in str(child.cmdline()) for child in process.children()
        ):
            assert process.stderr.read1(), "the command ended before it started workers"
        process.stderr.read1()
        children = process.children(recursive=True)
        process.send_signal(signal_number)
        process.wait(timeout=60)
        running_children = wait_for_exit(children, timeout=30)
        for child in running_children:
            child.kill()
        assert not running_children
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + signal_number
    assert (output_path.read_text(), list(tmp_path.iterdir())) == ("last year's key", [output_path])


def wait_for_exit(processes, timeout):
    """Return the processes that still run. An orphan stays a zombie in a container without an init."""
    deadline = time.monotonic() + timeout
    while (processes := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return processes


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_redirected_output_is_utf8_under_a_windows_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    output = subprocess.check_output([COMMAND, "run", "decompose", "n=20", "trees=2", "replicates=3"])
    assert "±" in output.decode()
