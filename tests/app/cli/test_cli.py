import base64
import gzip
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ensemble_lab as lab
from ensemble_lab_app.cli import main
from helpers.sample_tables import make_plants_csv


@pytest.fixture
def run_command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_main(command_line):
        monkeypatch.setattr(sys, "argv", ["ensemble-lab", *command_line.split()])
        try:
            main()
        except SystemExit as exit_error:
            assert exit_error.code == 2
        return capsys.readouterr()

    return run_main


@pytest.mark.parametrize("name", ["compare", "decompose", "importance"])
def test_json_output_equals_the_summary(run_command, name):
    captured = run_command(f"run {name} dataset=moons --json trees=5 n=50 replicates=3").out
    assert json.loads(captured) == getattr(lab, name)(dataset="moons", trees=5, n=50, replicates=3).summary()


def test_the_printed_table_shows_the_forest_score(run_command):
    score = lab.compare().summary()["forest"]["test"]
    lines = run_command("run compare").out.splitlines()
    assert any(line.startswith("Random forest") and f"{score:.1%}" in line for line in lines)


def test_a_data_file_is_read_with_notes_and_never_overwritten(run_command):
    rows = "".join(f"{index + 1};{index % 7},5;{'ab'[index % 7 > 2]}\n" for index in range(40))
    Path("mine.csv").write_text("id;size;kind\n" + rows)
    captured = run_command("run compare --data mine.csv --target kind --json")
    assert json.loads(captured.out)["feature_names"] == ["size"]
    assert "Left out" in captured.err
    assert "overwrite" in run_command("run compare --data mine.csv -o mine.csv").err
    assert Path("mine.csv").read_text().endswith(rows)


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("run compare tres=5", "Did you mean trees?"),
        ("run compare trees", "key=value"),
        ("run compare max_features=3", "only 2"),
        ("run compare --data gone.csv", "gone.csv"),
        ("run compare --target y", "need --data"),
        ("run compare --seeds 9-1", "1-200"),
        ("export noise=9 -o page.html", "noise"),
    ],
)
def test_invalid_input_is_reported_with_its_cause(run_command, command_line, expected_message):
    captured = run_command(command_line)
    assert expected_message in captured.err
    assert not captured.out


@pytest.mark.slow
def test_an_answer_key_matches_the_api_for_each_seed():
    command_line = [
        Path(sys.executable).with_name("ensemble-lab"),
        "run",
        "compare",
        "trees=5",
        "--seeds",
        "1-3,7",
    ]
    process = subprocess.run(command_line, capture_output=True, text=True, check=True)
    key = pd.read_csv(io.StringIO(process.stdout)).set_index("seed")["forest.test"]
    expected = {seed: lab.compare(trees=5, seed=seed).summary()["forest"]["test"] for seed in (1, 2, 3, 7)}
    assert key.to_dict() == pytest.approx(expected)
    assert "4/4" in process.stderr


@pytest.mark.slow
def test_an_export_past_the_size_limit_reduces_its_grid(run_command, monkeypatch):
    run_command("export n=40 trees=10 -o full.html")
    limit = Path("full.html").stat().st_size - 1
    monkeypatch.setattr("ensemble_lab_app.session.offline.MAX_BYTES", limit)
    run_command("export n=40 trees=10 -o reduced.html")
    assert Path("reduced.html").stat().st_size <= limit < 5_000_000


@pytest.mark.parametrize(
    ("data_arguments", "name", "target"),
    [("dataset=iris", "iris", "species"), ("--data plants.csv --target height", "plants.csv", "height")],
)
def test_an_offline_page_names_its_data_and_target(run_command, data_arguments, name, target):
    Path("plants.csv").write_bytes(make_plants_csv())
    run_command(f"export view=importance trees=3 {data_arguments} -o page.html")
    encoded_content = re.search('id="content" type="text/plain">(.*?)<', Path("page.html").read_text())[1]
    content = gzip.decompress(base64.b64decode(encoded_content)).decode()
    assert f"Data: <b>{name}</b>, predicting <b>{target}</b>" in content
