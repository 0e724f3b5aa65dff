"""A feature that alone predicts the target is reported, except for ids, subjects and small tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from ensemble_lab.reading import Choices, read_table


def make_frame(row_count=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"age": rng.normal(size=row_count), "survived": rng.integers(2, size=row_count)})


def test_a_recoded_class_is_a_leak_and_stays_a_feature():
    frame = make_frame()
    frame["alive"] = frame.survived.map({0: "no", 1: "yes"})
    frame["boat"] = frame.age.where(frame.survived == 1)
    result = read_table(frame)
    assert result.leaks == ("alive", "boat") and result.table.feature_names == ("age", "alive", "boat")
    assert result.table.notes[1].startswith("Likely leakage: each of “alive”, “boat” alone predicts")
    assert read_table(frame, Choices(leave_out=result.leaks)).leaks == ()


def test_a_transformed_amount_is_a_leak_and_a_strong_predictor_is_not():
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=300)
    frame = pd.DataFrame({"log": amounts, "area": amounts + rng.normal(0, 0.2, 300), "y": np.exp(amounts)})
    assert read_table(frame).leaks == ("log",)


def test_ids_and_subjects_are_not_leaks():
    frame = make_frame().assign(name=[f"person {index}" for index in range(300)])
    assert read_table(frame, Choices(use="name")).leaks == ()
    visits = make_frame(60).assign(patient_id=range(60), height=lambda rows: rows.age * 2)
    assert read_table(pd.concat([visits] * 100)).leaks == ()


def test_few_rows_or_a_rare_class_give_no_leak():
    frame = make_frame().assign(other=np.arange(300) % 7)
    assert read_table(frame.head(30).assign(survived=frame.age > 0)).leaks == ()
    assert read_table(frame.assign(survived=frame.age > 2)).leaks == ()


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_easy_datasets_have_no_leaks(load):
    assert read_table(load(as_frame=True).frame).leaks == ()
