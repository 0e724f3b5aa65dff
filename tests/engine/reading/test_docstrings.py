"""The docstrings of the reader's public calls."""

import doctest
import inspect

import pytest

from ensemble_lab.reading import Choices, Limits, read_bytes, read_table


@pytest.mark.parametrize("call", [read_table, read_bytes, Choices, Limits])
def test_docstring_names_every_parameter_and_its_example_runs(call):
    docstring = inspect.getdoc(call)
    for name in inspect.signature(call).parameters:
        assert f"\n{name} : " in docstring
    example = doctest.DocTestParser().get_doctest(docstring, {}, call.__name__, None, 0)
    results = doctest.DocTestRunner(verbose=False).run(example)
    assert results.attempted > 0
    assert results.failed == 0
