"""`ensemble-lab site`: assembles the Pyodide runtime, the lab and its prerendered views."""

import hashlib
import json
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

import ensemble_lab
import ensemble_lab_app
from ensemble_lab_app.assets import STATIC_DIRECTORY, bundle_script, render_template
from ensemble_lab_app.environment import load_student_catalog
from ensemble_lab_app.session.offline import pack_bokeh_script
from ensemble_lab_app.session.packs import pack_files
from ensemble_lab_app.session.view_cache import pack_index
from ensemble_lab_app.static_site import packages
from ensemble_lab_app.static_site.bytecode import Bytecode, CompilerUnavailableError, compile_bytecode
from ensemble_lab_app.static_site.course import LESSON_SOURCE_PREFIXES, serialize_course
from ensemble_lab_app.static_site.files import SiteFiles, check_output_directory, write_files
from ensemble_lab_app.static_site.packages import Files
from ensemble_lab_app.static_site.prerendered_views import serialize_views
from ensemble_lab_app.static_site.prerendering import Query, prerender_views
from ensemble_lab_app.static_site.runtime import PYODIDE_VERSION, Runtime
from ensemble_lab_app.ui.page_layout import get_mount_options

_PAGE_NAME = "index.html"
_SERVICE_WORKER_NAME = "lab-cache.js"
_LICENCES_NAME = "lab-licences.txt"
_WORKER_ROOT = "/lab"  # where the packs are extracted in the worker's virtual file system
_EXCLUDED_PREFIXES = (
    *LESSON_SOURCE_PREFIXES,
    "ensemble_lab_app/cli/",  # It needs Python 3.15.
    "ensemble_lab_app/static/js/site",  # Only the build reads the site's own scripts.
)


class BuildSummary(NamedTuple):
    initial_bytes: int
    on_demand_bytes: int
    compilation_error: str  # why the site has no bytecode; empty if it has


def build_site(output_directory: Path, runtime: Runtime, links: Iterable[Query] = ()) -> BuildSummary:
    """Build the site, prerendering `links` too. Nothing is written until every file is ready."""
    check_output_directory(output_directory, [_PAGE_NAME, _SERVICE_WORKER_NAME, _LICENCES_NAME])
    lessons = load_student_catalog()
    site_files = SiteFiles()
    dependencies = packages.collect_packages(runtime)
    files_by_pack = dependencies.contents | {"lab": collect_own_files()}

    # Node.js compiles in a subprocess while this thread renders.
    with ThreadPoolExecutor(max_workers=1) as executor:
        compilation = executor.submit(compile_bytecode, ChainMap(*files_by_pack.values()), runtime)
        prerendered = prerender_views(lessons, links, site_files)
    compilation_error = ""
    try:
        bytecode = compilation.result()
    except CompilerUnavailableError as error:
        bytecode = Bytecode(modules={}, templates={})
        compilation_error = str(error)

    files_by_pack["lab"] |= bytecode.templates
    files_by_pack["course"] = serialize_course(lessons)
    files_by_pack["prerendered"] = serialize_views(prerendered.rendered_views)
    pack_paths = {
        name: site_files.add(f"{name}.bin", pack_files(bytecode.replace_sources(files)))
        for name, files in files_by_pack.items()
    }
    # The page runs BokehJS, and the worker needs it for offline exports.
    pack_paths["bokeh"] = site_files.add("bokeh.bin", pack_bokeh_script())
    paths_by_module = {
        module: [pack_paths[name] for name in names] for module, names in dependencies.on_demand.items()
    }
    on_demand_paths = {path for paths in paths_by_module.values() for path in paths}
    initial_paths = [path for path in pack_paths.values() if path not in on_demand_paths]
    core_path = site_files.add("pyodide.bin", pack_files(_collect_core_files(runtime, bytecode)))

    config: dict[str, Any] = {
        "bokeh": pack_paths["bokeh"],
        "viewCache": site_files.add("views.bin", pack_index(prerendered.cache_index, get_mount_options())),
        "worker": site_files.add("worker.js", bundle_script("site-worker.js").encode()),
        "serviceWorker": _SERVICE_WORKER_NAME,
        "core": core_path,
        "packs": initial_paths,
        "onDemand": paths_by_module,
        "lock": {"info": runtime.lock["info"], "packages": {}},
        "root": _WORKER_ROOT,
        "size": site_files.get_total_bytes([core_path, *initial_paths]),
    }
    entry_points = _render_entry_points(config, site_files.compute_integrity_hashes(), on_demand_paths)
    licences = _concatenate_licences(dependencies.contents.values())
    write_files(output_directory, site_files.contents | {_LICENCES_NAME: licences} | entry_points)

    total_bytes = sum(map(len, (site_files.contents | entry_points).values()))
    on_demand_bytes = site_files.get_total_bytes(on_demand_paths)
    return BuildSummary(total_bytes - on_demand_bytes, on_demand_bytes, compilation_error)


def collect_own_files() -> Files:
    """Return the files of the two packages that the browser needs, by their paths in a wheel."""
    directories = {
        package.__name__: Path(package.__path__[0]) for package in (ensemble_lab, ensemble_lab_app)
    }
    directories["ensemble_lab_app/static"] = STATIC_DIRECTORY
    files = {}
    for prefix, directory in directories.items():
        for path in sorted(directory.rglob("*")):
            name = f"{prefix}/{path.relative_to(directory).as_posix()}"
            if path.is_file() and packages.is_used(name) and not name.startswith(_EXCLUDED_PREFIXES):
                files[name] = path.read_bytes()
    return files


def _collect_core_files(runtime: Runtime, bytecode: Bytecode) -> Files:
    names = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")
    files = {name: runtime.get_core_file(name) for name in names}
    files["python_stdlib.zip"] = bytecode.repack_stdlib(runtime.get_core_file("python_stdlib.zip"))
    return files


def _render_entry_points(
    config: Mapping[str, Any], integrity_hashes: Mapping[str, str], on_demand_paths: Collection[str]
) -> Files:
    """Render the page and its service worker. Both contain the build's version, a hash of all its files."""

    def render_page(version: str) -> bytes:
        return render_template(
            "site.html", config=config, version=version, script=Markup(bundle_script("site.js"))
        ).encode()

    hashed_content = render_page(version="") + json.dumps(integrity_hashes).encode()
    version = hashlib.sha256(hashed_content).hexdigest()[:16]
    manifest = {"version": version, "files": integrity_hashes, "onDemand": sorted(on_demand_paths)}
    service_worker = f"const SITE = {json.dumps(manifest)};\n{bundle_script('site-cache.js')}"
    return {_PAGE_NAME: render_page(version), _SERVICE_WORKER_NAME: service_worker.encode()}


def _concatenate_licences(package_files: Iterable[Files]) -> bytes:
    pyodide_title = f"Pyodide {PYODIDE_VERSION} (source: https://github.com/pyodide/pyodide)"
    texts_by_title = {
        pyodide_title: (STATIC_DIRECTORY / "licences/pyodide.txt").read_bytes(),
        "Python": (STATIC_DIRECTORY / "licences/python.txt").read_bytes(),
    }
    bokeh_paths = distribution("bokeh").files or []
    bokeh_metadata = {
        path.as_posix(): path.read_binary() for path in bokeh_paths if ".dist-info/" in path.as_posix()
    }
    for files in (bokeh_metadata, *package_files):
        texts_by_title |= packages.find_licence_files(files)
    sections = [f"======== {title} ========\n\n".encode() + text for title, text in texts_by_title.items()]
    return b"\n\n".join(sections)
