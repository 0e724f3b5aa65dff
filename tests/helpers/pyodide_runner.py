"""Runs Python code on the static site's interpreter and packages, under Node.js."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ensemble_lab_app.static_site import packages
from ensemble_lab_app.static_site.build import collect_own_files
from ensemble_lab_app.static_site.runtime import CORE_SHA256, Runtime

RUNTIME_VARIABLE = "ENSEMBLE_LAB_TEST_RUNTIME"
_NODE_SCRIPT = """
import {readFileSync} from "node:fs";
import {loadPyodide} from "./pyodide.mjs";
const pyodide = await loadPyodide({env: {PYTHONPATH: "/lab"}});
pyodide.mountNodeFS("/lab", "lab");
try {
  pyodide.runPython("import importlib, sys; importlib.invalidate_caches(); sys.dont_write_bytecode = False");
  pyodide.runPython(readFileSync(0, "utf8"));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
"""


def get_runtime_source():
    source = os.environ.get(RUNTIME_VARIABLE)
    if not source:
        pytest.skip(f"The site needs Pyodide: set {RUNTIME_VARIABLE} to a directory or a URL that has it.")
    return source


class PyodideRunner:
    """A Pyodide installation whose `/lab` holds the files that the site loads, and the test helpers."""

    def __init__(self, directory):
        runtime = Runtime(get_runtime_source(), directory / "cache")
        if not shutil.which("node"):
            fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
            fail_or_skip("Node.js is not installed.")
        files = {f"helpers/{path.name}": path.read_bytes() for path in Path(__file__).parent.glob("*.py")}
        for contents in (*packages.collect_packages(runtime).contents.values(), collect_own_files()):
            files |= contents
        for name, content in files.items():
            path = directory / "lab" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        for name in CORE_SHA256:
            (directory / name).write_bytes(runtime.get_core_file(name))
        (directory / "run.mjs").write_text(_NODE_SCRIPT)
        self._directory = directory

    def run(self, code):
        """Return the value that `code` assigns to `result`, through JSON."""
        code += "\nimport json, pathlib; pathlib.Path('/lab/result.json').write_text(json.dumps(result))"
        process = subprocess.run(
            ["node", "run.mjs"], cwd=self._directory, input=code, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return json.loads((self._directory / "lab" / "result.json").read_text())
