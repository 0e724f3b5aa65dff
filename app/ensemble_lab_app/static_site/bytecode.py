"""Compiles the site's modules at build time, so that Python starts sooner in the browser.

Bytecode is specific to a Python version, so Node.js runs Pyodide itself as the compiler.
"""

import io
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ensemble_lab.exceptions import InputError
from ensemble_lab_app.assets import COMPILED_TEMPLATE_DIRECTORY
from ensemble_lab_app.static_site.runtime import CORE_SHA256, Runtime

_STDLIB_DIRECTORY = "stdlib"
_IMPORT_ERROR_EXIT_CODE = 70  # Node.js itself never exits with this code.
_NODE_SCRIPT = """
import {readFileSync} from "node:fs";
import {loadPyodide} from "./pyodide.mjs";
const pyodide = await loadPyodide({env: {PYTHONPATH: "/lab", PYTHONOPTIMIZE: "2", PYTHONNODEBUGRANGES: "1"}});
pyodide.mountNodeFS("/lab", "lab");
try {
  pyodide.runPython(readFileSync("compile.py", "utf8"));
} catch (error) {
  console.error(error.message);
  process.exit(Number(process.argv[2]));
}
"""
# Importing writes bytecode to __pycache__. The standard library is in a zip file, and is copied out.
_PYTHON_SCRIPT = f"""
import importlib, pathlib, py_compile, sys, zipimport
importlib.invalidate_caches()
sys.dont_write_bytecode = False
import ensemble_lab_app.static_site.worker, ensemble_lab.reading.reader, sklearn.datasets, sklearn.ensemble
import ensemble_lab.plotting.backend.slide, matplotlib.backends.backend_agg, matplotlib.backends.backend_svg
from ensemble_lab_app import assets
assets.enable_template_bytecode_cache()
for name in assets.TEMPLATES.list_templates():
    assets.TEMPLATES.get_template(name)
for module in list(sys.modules.values()):
    loader = getattr(getattr(module, "__spec__", None), "loader", None)
    if isinstance(loader, zipimport.zipimporter):
        origin = module.__spec__.origin
        copy = pathlib.Path("/lab/{_STDLIB_DIRECTORY}", origin.removeprefix(loader.archive + "/"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(loader.get_data(origin))
        py_compile.compile(str(copy), dfile=origin)
"""


class CompilerUnavailableError(Exception):
    """Node.js cannot run Pyodide. The site then holds source files, and only starts more slowly."""


@dataclass(frozen=True)
class Bytecode:
    modules: Mapping[str, bytes]  # by the path of the source file
    templates: Mapping[str, bytes]  # by the path of the compiled file

    def replace_sources(self, files: Mapping[str, bytes], prefix: str = "") -> dict[str, bytes]:
        """Return `files` with each compiled .py file replaced by its .pyc. `prefix` is their directory."""
        replaced_files = {}
        for name, content in files.items():
            compiled = self.modules.get(prefix + name)
            if compiled is None:
                replaced_files[name] = content
            else:
                replaced_files[f"{name}c"] = _clear_timestamp(compiled)
        return replaced_files

    def repack_stdlib(self, archive: bytes) -> bytes:
        """Return the zip file with bytecode, uncompressed: the browser inflates a pack faster than Python."""
        with zipfile.ZipFile(io.BytesIO(archive)) as source_zip:
            files = {name: source_zip.read(name) for name in source_zip.namelist()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as output_zip:
            for name, content in self.replace_sources(files, f"{_STDLIB_DIRECTORY}/").items():
                output_zip.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


def compile_bytecode(files: Mapping[str, bytes], runtime: Runtime) -> Bytecode:
    """Import the lab from `files` in Pyodide, and return the modules and templates that this compiles."""
    input_files = {f"lab/{name}": content for name, content in files.items()}
    input_files |= {name: runtime.get_core_file(name) for name in CORE_SHA256}
    input_files |= {"compile.mjs": _NODE_SCRIPT.encode(), "compile.py": _PYTHON_SCRIPT.encode()}
    with tempfile.TemporaryDirectory() as directory:
        for name, content in input_files.items():
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        _run_compiler(directory)
        root = Path(directory, "lab")
        module_paths = sorted(root.rglob("*.pyc"))
        template_paths = sorted(root.rglob(f"{COMPILED_TEMPLATE_DIRECTORY}/*"))
        return Bytecode(
            modules={_get_source_path(path.relative_to(root)): path.read_bytes() for path in module_paths},
            templates={path.relative_to(root).as_posix(): path.read_bytes() for path in template_paths},
        )


def _run_compiler(directory: str) -> None:
    command = ["node", "compile.mjs", str(_IMPORT_ERROR_EXIT_CODE)]
    try:
        subprocess.run(command, cwd=directory, check=True, capture_output=True, errors="replace")
    except FileNotFoundError:
        raise CompilerUnavailableError("Node.js is not installed") from None
    except subprocess.CalledProcessError as error:
        if error.returncode == _IMPORT_ERROR_EXIT_CODE:
            raise InputError(f"The lab does not start on the browser's packages.\n{error.stderr}") from None
        raise CompilerUnavailableError("this Node.js cannot run Pyodide") from None


def _get_source_path(pyc_path: Path) -> str:
    """Map "package/__pycache__/module.TAG.pyc" to "package/module.py"."""
    module_name = pyc_path.name.partition(".")[0]
    return (pyc_path.parents[1] / f"{module_name}.py").as_posix()


def _clear_timestamp(pyc: bytes) -> bytes:
    """Zero the header's source time and size, so that a rebuild gives the same files and the same hashes."""
    return pyc[:8] + bytes(8) + pyc[16:]
