"""The signatures and docstrings of the public calls."""

import doctest
import inspect
import re
from annotationlib import Format
from typing import Literal, Unpack, get_args, get_origin, get_type_hints

import pytest

import ensemble_lab as lab
from ensemble_lab.experiments.results import Result
from ensemble_lab.keywords import SettingKeywords
from ensemble_lab.parameters import Settings
from ensemble_lab.utils.setting import Boolean, Integer, Number
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.keywords import PageSettingKeywords
from ensemble_lab_app.standalone import show

ENGINE_CALLS = [lab.compare, lab.decompose, lab.sweep, lab.importance, lab.grow, lab.load]
SUMMARY_METHODS = [inspect.signature(call).return_annotation.summary for call in ENGINE_CALLS[:-1]]
PUBLIC_CALLS = [*ENGINE_CALLS, lab.Simulation, show, *SUMMARY_METHODS, Result.plot]
VALUE_TYPES = {Boolean: bool, Integer: int, Number: float}


def get_call_name(call):
    return call.__qualname__


def parse_sections(call):
    """Return the body of each numpydoc section by its heading."""
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(call), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("call", PUBLIC_CALLS, ids=get_call_name)
def test_docstring_examples_run(call):
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(call), {}, get_call_name(call), None, 0)
    assert any(example.want for example in test.examples)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


@pytest.mark.parametrize("call", PUBLIC_CALLS, ids=get_call_name)
def test_docstring_describes_the_parameters_and_the_result(call):
    sections = parse_sections(call)
    entries = re.findall(r"^\**(\w[\w, ]*?)(?: : .*)?$", sections.get("Parameters", ""), re.MULTILINE)
    documented = [name for entry in entries for name in entry.split(", ")]
    signature = inspect.signature(call, annotation_format=Format.STRING)
    listed_in_notes = re.findall(r"^ +(\w+)=", sections.get("Notes", ""), re.MULTILINE)
    assert set(documented) <= signature.parameters.keys()
    assert {*documented, *listed_in_notes} == signature.parameters.keys() - {"self"}
    assert inspect.isclass(call) or sections["Returns"].strip()


@pytest.mark.parametrize("call", [*ENGINE_CALLS, show], ids=get_call_name)
def test_settings_are_typed_keywords(call):
    expected = PageSettingKeywords if call is show else SettingKeywords
    parameters = inspect.signature(call).parameters
    assert parameters["settings"].annotation == Unpack[expected]
    assert get_type_hints(expected).keys() <= parameters.keys()  # what Jupyter completes


@pytest.mark.parametrize(
    ("keywords", "settings_class"), [(SettingKeywords, Settings), (PageSettingKeywords, PageSettings)]
)
def test_typed_keywords_equal_the_declared_settings(keywords, settings_class):
    annotations = get_type_hints(keywords)
    declared = {key: setting for key, setting in settings_class.schema.items() if key != "view"}
    assert annotations.keys() == declared.keys()
    assert not keywords.__required_keys__
    for key, setting in declared.items():
        annotation = annotations[key]
        if get_origin(annotation) is Literal:
            assert set(get_args(annotation)) == set(setting.options), key
            continue
        accepted_types = get_args(annotation) or (annotation,)
        matching_types = (kind for base, kind in VALUE_TYPES.items() if isinstance(setting, base))
        assert next(matching_types, str) in accepted_types, key
        assert (type(None) in accepted_types) == (setting.default is None), key


def test_show_accepts_models_as_a_list():
    as_list = show(models=["tree", "forest"], trees=2, cards="curves").html
    assert as_list == show(models="tree,forest", trees=2, cards="curves").html
    assert as_list != show(models="tree", trees=2, cards="curves").html
