"""Synthetic data and drawings must give the first release's results, on which answer keys depend.

Boosting is the exception: it is compared with version 2 of the results.
"""

import json
from pathlib import Path

import pytest

import ensemble_lab as lab
from ensemble_lab.experiments.results import flatten_summary

RELEASED_NUMBERS_PATH = Path(__file__).with_name("released_numbers.jsonl")
RELEASED_CASES = [json.loads(line) for line in RELEASED_NUMBERS_PATH.read_text().splitlines()]
SETTINGS_BY_CALL = {
    "compare": {"trees": 12, "boosting": True},
    "decompose": {"trees": 7, "replicates": 3},
    "importance": {"trees": 12},
}


@pytest.mark.parametrize("case", RELEASED_CASES, ids=lambda case: str(case["settings"])[:50])
def test_results_match_the_first_release(case):
    for call in SETTINGS_BY_CALL.keys() & case.keys():
        result = getattr(lab, call)(**case["settings"], **SETTINGS_BY_CALL[call])
        numbers = flatten_summary(result.summary())
        expected = case[call]
        assert {name: numbers[name] for name in expected} == pytest.approx(expected, rel=1e-7), call
