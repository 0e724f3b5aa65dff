"""The Python packages of the static site. Requirements are included automatically."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ensemble_lab_app.static_site.runtime import Runtime

Files = dict[str, bytes]

# Files that are not read at run time: tests, C sources, type stubs, and binaries for the build machine.
_UNUSED_FILES = re.compile(
    r"(^|/)(tests|__pycache__|\.\.)/|/RECORD$|\.(a|build|c|cpp|h|pxd|pxi|pyd|pyi|pyx|tp)$|(linux-\w+|darwin)\.so$"
)
# Subpackages and data files that the lab does not use.
_EXCLUDED_PREFIXES = (
    *(f"scipy/{name}/" for name in ("cluster", "datasets", "fftpack", "odr", "signal")),
    *(f"sklearn/{name}/" for name in ("cluster", "datasets/images", "manifold", "neural_network")),
    *(
        f"matplotlib/{name}"
        for name in ("backends/web_backend/", "mpl-data/images/", "mpl-data/sample_data/")
    ),
    # Slides use only the regular and bold DejaVu Sans.
    *(f"matplotlib/mpl-data/fonts/{name}" for name in ("afm/", "pdfcorefonts/", "ttf/STIX", "ttf/cm")),
    *(
        f"matplotlib/mpl-data/fonts/ttf/DejaVu{name}"
        for name in ("Serif", "SansMono", "Sans-Oblique", "Sans-BoldOblique")
    ),
)
_LICENCE = re.compile(r"(^|/)(LICEN[CS]E|COPYING|NOTICE)[^/]*$", re.IGNORECASE)


@dataclass(frozen=True)
class PyodidePackage:
    """A wheel from the Pyodide distribution."""

    name: str

    def list_requirements(self, runtime: Runtime) -> list[Package]:
        return [PyodidePackage(name) for name in runtime.get_requirements(self.name)]

    def read_files(self, runtime: Runtime) -> Files:
        return _extract_wheel(runtime.get_wheel(self.name))


@dataclass(frozen=True)
class IndexPackage:
    """A WebAssembly wheel from the package index."""

    name: str
    version: str
    sha256: str

    def list_requirements(self, _runtime: Runtime) -> list[Package]:
        return []

    def read_files(self, runtime: Runtime) -> Files:
        return _extract_wheel(runtime.get_index_wheel(f"{self.name}=={self.version}", self.sha256))


@dataclass(frozen=True)
class LocalPackage:
    """A pure Python package, copied from the build machine's environment."""

    name: str

    def list_requirements(self, _runtime: Runtime) -> list[Package]:
        requirements = map(Requirement, distribution(self.name).requires or ())
        return [
            LocalPackage(requirement.name)
            for requirement in requirements
            if not requirement.marker or requirement.marker.evaluate()
        ]

    def read_files(self, _runtime: Runtime) -> Files:
        paths = (path for path in distribution(self.name).files or () if is_used(path.as_posix()))
        return {path.as_posix(): Path(str(path.locate())).read_bytes() for path in paths}


Package = PyodidePackage | IndexPackage | LocalPackage

AT_START: tuple[Package, ...] = (
    PyodidePackage("scikit-learn"),
    PyodidePackage("contourpy"),
    LocalPackage("jinja2"),
)
# Each group is fetched when a job first imports one of its modules.
ON_DEMAND: tuple[tuple[Package, ...], ...] = (
    (
        PyodidePackage("pandas"),
        LocalPackage("chardet"),
        IndexPackage(
            "python-calamine", "0.12.0", "5ecb19e9637f41008c670023bf54615478f03dc78a356f096ed91fca21ddb603"
        ),
    ),
    (PyodidePackage("matplotlib"),),
)


class PackageContents(NamedTuple):
    contents: dict[str, Files]  # by package
    on_demand: dict[str, list[str]]  # by module, the packages to fetch


def collect_packages(runtime: Runtime) -> PackageContents:
    at_start = _resolve_requirements(AT_START, runtime)
    groups = [_resolve_requirements(group, runtime) for group in ON_DEMAND]
    packages = {name: package for group in (*groups, at_start) for name, package in group.items()}
    contents = {name: package.read_files(runtime) for name, package in packages.items()}
    on_demand: dict[str, list[str]] = {}
    for group in groups:
        names = [name for name in group if name not in at_start]
        for module in sorted(_get_top_level_modules(path for name in names for path in contents[name])):
            on_demand.setdefault(module, names)
    return PackageContents(contents, on_demand)


def _resolve_requirements(packages: Iterable[Package], runtime: Runtime) -> dict[str, Package]:
    found: dict[str, Package] = {}
    queue = list(packages)
    for package in queue:
        name = canonicalize_name(package.name)
        if name not in found:
            found[name] = package
            queue += package.list_requirements(runtime)
    return found


def is_used(path: str) -> bool:
    return not (_UNUSED_FILES.search(path) or path.startswith(_EXCLUDED_PREFIXES))


def _get_top_level_modules(files: Iterable[str]) -> set[str]:
    """Return the importable top-level names of `files`."""
    return {path.split("/")[0].removesuffix(".py") for path in files if path.endswith(".py")}


def find_licence_files(files: Mapping[str, bytes]) -> Files:
    return {path: content for path, content in files.items() if _LICENCE.search(path)}


def _extract_wheel(wheel: bytes) -> Files:
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if is_used(name) and name[-1] != "/"}
