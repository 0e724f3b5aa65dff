"""The code that the site loads, on the site's own Python 3.14, scikit-learn 1.8 and 32-bit NumPy."""

import pytest

from ensemble_lab.estimators.tree.builder import COMPILED_BUILDER_VERSIONS
from helpers.mixed_tables import CLASS_COUNTS, compute_results
from helpers.pyodide_runner import PyodideRunner

pytestmark = pytest.mark.slow

_SEEDS = (0, 1, 2, 3)
_COMPILE_ALL = """
import pathlib, sys
paths = [path for package in pathlib.Path("/lab").glob("ensemble_lab*") for path in package.rglob("*.py")]
for path in paths:
    compile(path.read_bytes(), str(path), "exec")
result = [sys.version_info[:2], len(paths)]
"""
_CHECK_BUILDERS = """
import sklearn
from helpers.builder_checks import BUILDER_CASES, check_builders
for case in BUILDER_CASES:
    check_builders(*case)
result = sklearn.__version__
"""


@pytest.fixture(scope="module")
def pyodide(tmp_path_factory):
    return PyodideRunner(tmp_path_factory.mktemp("pyodide"))


def test_every_module_of_the_site_compiles_on_python_314(pyodide):
    version, module_count = pyodide.run(_COMPILE_ALL)
    assert version == [3, 14]
    assert module_count > 200


def test_the_compiled_builder_grows_the_trees_of_the_public_fit_on_the_site(pyodide):
    assert pyodide.run(_CHECK_BUILDERS) in COMPILED_BUILDER_VERSIONS


@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
def test_every_model_and_learner_gives_pythons_numbers_on_a_table_with_blanks(pyodide, n_classes):
    code = "from helpers.mixed_tables import compute_results\n"
    code += f"result = [compute_results({n_classes}, seed) for seed in {_SEEDS}]"
    for seed, on_site in zip(_SEEDS, pyodide.run(code), strict=True):
        expected = {
            name: pytest.approx(value, rel=1e-6, abs=1e-9, nan_ok=True) if isinstance(value, float) else value
            for name, value in compute_results(n_classes, seed).items()
        }
        assert on_site == expected
