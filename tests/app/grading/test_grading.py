import csv
import io
import itertools
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest

import ensemble_lab as lab
from ensemble_lab_app.assets import STATIC_DIRECTORY
from ensemble_lab_app.grading.answer_copying import estimate_number_copying
from ensemble_lab_app.grading.checking import check_lessons
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.lessons.quantities import Measure
from ensemble_lab_app.session.state import SessionState

HOMEWORK = """
title = "Quiz"
homework = true
[[step]]
title = "Number"
link = "dataset=sine&n=20&noise=0.5&trees=3"
question = "?"
measure = "tree.test"
tolerance = 0.001
marks = 2
[[step]]
title = "Choice"
question = "?"
choices = ["No", "Yes"]
answer = 2
[[step]]
title = "Challenge"
link = "n=20&trees=3&noise=0.5"
challenge = "?"
goals = ["forest.test > 0", "trees == 5"]
free = ["trees"]
[[step]]
title = "Words"
write = "?"
"""


@pytest.fixture(autouse=True)
def sequential_jobs():
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.fixture
def create_submission(teacher, tmp_path):
    """Return a factory of correct answers files, as bytes, with optional overrides of fields and answers."""
    (tmp_path / "course").mkdir()
    (tmp_path / "course/quiz.toml").write_text(HOMEWORK)
    edition = read_catalog(course=tmp_path / "course").find_lesson("quiz").edition

    def create_file(student_id, field_overrides=(), **answer_overrides):
        seed = SessionState({"student": student_id}).settings.seed
        test_error = lab.compare(dataset="sine", n=20, noise=0.5, trees=3, seed=seed).summary()["tree"][
            "test"
        ]
        answers = {
            "Number": f"{test_error:.3f}",
            "Choice": "Yes",
            "Challenge": "trees=5",
            "Words": "Because.",
        }
        header = {"format": "ensemble-lab answers", "version": 1, "homework": "quiz", "edition": edition}
        fields = header | {
            "student": student_id,
            "saved": "2027-01-04T09:00:00+00:00",
            "answers": answers | answer_overrides,
        }
        return json.dumps(fields | dict(field_overrides)).encode()

    return create_file


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def grade_files(teacher):
    def run_mark_command(files, as_zip=False):
        source = Path("answers.zip" if as_zip else "answers")
        if as_zip:
            source.write_bytes(create_zip(files))
        else:
            for name, content in files.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_bytes(content)
        status, output = teacher("mark", source, "--course", "course", "-o", "m.csv")
        assert status == 0, output
        with open("m.csv", encoding="utf-8-sig", newline="") as file:
            return {row["student"]: row for row in csv.DictReader(file)}, output

    return run_mark_command


def test_every_answer_is_recomputed_on_the_students_data(create_submission, grade_files):
    ann_answer = json.loads(create_submission("ann"))["answers"]["Number"]
    rows, output = grade_files(
        {
            "a.json": create_submission("ann"),
            "b.json": create_submission("copier", {"total": 4}, Number=ann_answer),
            "c.json": create_submission("chooser", Choice="No"),
            "d.json": create_submission("loser", Challenge="trees=4"),
            "e.json": create_submission("bender", Challenge="trees=5&noise=0"),
            "f.json": create_submission("other", Challenge="trees=5&n=999999999"),
            "g.json": create_submission("blank", {"answers": {}}),
        }
    )
    totals = {name: row["total"] for name, row in rows.items()}
    assert totals == {"ann": "4", "copier": "2", "blank": "0"} | dict.fromkeys(
        ("chooser", "loser", "bender", "other"), "3"
    )
    assert list(rows["ann"])[:7] == [
        "student",
        "total",
        "out of",
        "1. Number",
        "2. Choice",
        "3. Challenge",
        "4. Words",
    ]
    assert float(rows["ann"]["1 right"]) == pytest.approx(float(ann_answer), abs=0.0005)
    assert "keeps “Noise” as it was" in rows["bender"]["notes"]
    pairs = itertools.combinations((float(row["1 right"]) for row in rows.values()), 2)
    expected_pass_rate = np.mean([abs(first - second) <= 0.001 for first, second in pairs])
    assert f"1. Number: 5 right; a copied answer passes {expected_pass_rate:.0%} of the time." in output
    assert "3. Challenge: 3 right; FAILS to tell students apart: a copied answer passes 100%" in output
    assert "7/7" in output


@pytest.mark.parametrize("as_zip", [False, True])
def test_an_invalid_file_is_reported_and_skipped(create_submission, grade_files, as_zip):
    invalid_files = {
        "truncated.json": (create_submission("x")[:90], "it is damaged"),
        "empty.json": (b"", "it is damaged"),
        "essay.pdf": (b"%PDF-1.7 \xff", "it is not an answers file"),
        "format.json": (
            create_submission("x", {"format": "quiz"}),
            "it is not an answers file: its format is “quiz”, not “ensemble-lab answers”.",
        ),
        "list.json": (b"[" * 60_000, "it is not an answers file"),
        "huge.json": (b" " * 5_000_000, "it is too large"),
        "truncated.zip": (b"PK\x03\x04", "it is damaged"),
        "wrong-type.json": (create_submission("x", Number=[1]), "it is damaged"),
        "nameless.json": (create_submission("x", {"student": " "}), "it is damaged: it has no student ID"),
        "newer.json": (create_submission("x", {"version": 3}), "its format version is “3”"),
        "long.json": (
            create_submission("x", **dict.fromkeys(map(str, range(1_000)), "1")),
            "it holds 1,004 answers",
        ),
        "week9.json": (create_submission("x", {"homework": "week9"}), "it answers another homework, “week9”"),
        "other-course.json": (
            create_submission("x", {"edition": "0", "answers": {"A": "1"}}),
            "it answers another course's",
        ),
    }
    valid_files = {
        "Ann Lee_17_file/quiz-ann (1).json": create_submission("Ann", {"saved": "2027-01-04T11:30:00+02:00"}),
        "z-first-try.json": create_submission("ann", Choice="No"),
        "bo.zip": create_zip({"quiz-bo.txt": create_submission("bo").decode().encode("utf-16")}),
        "__MACOSX/._bo.zip": b"\0",
    }
    rows, output = grade_files(
        valid_files | {name: content for name, (content, _) in invalid_files.items()}, as_zip
    )
    assert {name: row["total"] for name, row in rows.items()} == {"Ann": "4", "bo": "4"}
    for name, (_, expected_message) in invalid_files.items():
        assert f"{name}: {expected_message}" in output
    assert "z-first-try.json has the same ID and other answers" in rows["Ann"]["notes"]
    assert "MACOSX" not in output


def test_a_later_file_replaces_only_the_answers_that_it_has(create_submission, grade_files):
    rows, _ = grade_files(
        {
            "full.json": create_submission("ann", Choice="No"),
            "partial.json": create_submission(
                "ann", {"saved": "2027-01-05T09:00:00Z", "answers": {"Choice": "Yes"}}
            ),
            "empty.json": create_submission(
                "ann", {"saved": "2027-01-06T09:00:00Z", "answers": {"Words": " "}}
            ),
        }
    )
    row = rows["ann"]
    assert (row["total"], row["4. Words"], row["file"]) == ("4", "Because.", "partial.json")
    assert "full.json has the same ID, and supplied the answer to steps 1, 3, 4." in row["notes"]
    assert "other answers to step 2" in row["notes"]
    assert "empty.json has the same ID and no answers." in row["notes"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced only on Linux")
def test_nested_submissions_are_refused_quickly_under_a_memory_limit(create_submission, tmp_path):
    large_file = create_submission("x", **{f"Essay {index}": "a" * 10_000 for index in range(380)})
    large_zip = create_zip({f"{index}.json": large_file for index in range(20)})
    many_files_zip = create_zip({str(index): b"" for index in range(1_001)})
    nested = create_zip({f"{index}.zip": large_zip for index in range(25)})  # 1.9 GB when unpacked
    assert len(nested) < 100_000
    answers = tmp_path / "answers"
    answers.mkdir()
    (answers / "nested.zip").write_bytes(nested)
    (answers / "class.zip").write_bytes(
        create_zip(
            {
                "a.zip": large_zip,
                "b.zip": many_files_zip,
                "c.json": large_file,
                "ann.json": create_submission("ann"),
            }
        )
    )
    script = """
import resource, sys, time
from pathlib import Path
import psutil
from ensemble_lab_app.grading.submission_files import read_submissions
limit = psutil.Process().memory_info().vms + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
start = time.process_time()
result = read_submissions(Path(sys.argv[1]))
assert time.process_time() - start < 1
assert [submission.path for submission in result.submissions] == ["class.zip/ann.json"]
print(*result.errors, sep="\\n")
"""
    process = subprocess.run([sys.executable, "-c", script, answers], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("The limit is 100 times the compressed size") == 27
    assert (
        "class.zip/b.zip: it holds 1,001 files, and the limit for a zip in a zip is 1,000." in process.stdout
    )


def test_a_zip_whose_entries_overlap_is_skipped(create_submission, grade_files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("x.json", create_submission("x"))
        archive.filelist *= 50
    rows, output = grade_files({"overlap.zip": content.getvalue(), "ann.json": create_submission("ann")})
    assert list(rows) == ["ann"] and "overlap.zip: it is damaged: its entries declare more" in output


@pytest.mark.slow
def test_a_zip_with_too_many_submissions_is_skipped_whole(create_submission, grade_files):
    content = create_submission("x")
    many_files_zip = create_zip({f"{index}.json": content for index in range(10_001)})
    rows, output = grade_files({"crowded.zip": many_files_zip, "ann.json": create_submission("ann")})
    assert list(rows) == ["ann"]
    assert "crowded.zip: it exceeds the limit for one zip, which is 10,000 answers files" in output


def test_student_text_is_escaped_in_csv_html_and_terminal(create_submission, grade_files):
    written_answer = '=HYPERLINK("x")\n<script>a, b</script> é\ud800'
    rows, output = grade_files(
        {"a.json": create_submission("=1+1", Words=written_answer, Number="@A1\x1b[2J")}
    )
    assert rows["'=1+1"]["4. Words"] == "'" + written_answer.replace("\ud800", "?")
    assert rows["'=1+1"]["1 given"].startswith("'@") and "\x1b[2J" not in output
    assert "&lt;script&gt;a, b" in Path("m-written.html").read_text()


def test_a_long_answer_is_truncated_to_the_maximum_length(create_submission, grade_files):
    row = grade_files({"a.json": create_submission("ann", Number="1" * 1_000_000 + "x")})[0]["ann"]
    assert (row["total"], len(row["1 given"])) == ("2", 10_000)


def test_a_changed_homework_is_reported_in_the_notes(create_submission, grade_files):
    file = create_submission("ann")
    Path("course/quiz.toml").write_text(HOMEWORK.replace("trees=3", "trees=4").replace("Yes", "Aye"))
    notes = grade_files({"a.json": file})[0]["ann"]["notes"]
    assert "settings or tables have changed" in notes and "“Yes” is not among the choices now" in notes


def test_an_output_path_that_publishes_marks_or_overwrites_answers_is_rejected(teacher, create_submission):
    content = create_submission("ann")
    Path("a.json").write_bytes(content)
    for path, expected_message in (("course/marks.csv", "are published"), ("a.json", "must not overwrite")):
        status, output = teacher("mark", "a.json", "--course", "course", "-o", path)
        assert status == 2 and expected_message in output
    assert Path("a.json").read_bytes() == content and not Path("course/marks.csv").exists()


def test_copy_pass_rate_is_the_fraction_of_pairs_within_the_tolerance():
    assert estimate_number_copying(Measure.parse("x", 0.1), [0.7, 0.8, 0.9, 5]).pass_rate == 4 / 12


@pytest.mark.slow
def test_the_built_in_homework_is_solvable_and_has_a_low_copy_pass_rate(tmp_path):
    (tmp_path / "homework.toml").write_bytes((STATIC_DIRECTORY / "lessons/homework.toml").read_bytes())
    catalog = read_catalog(course=tmp_path)
    notes, errors = check_lessons(catalog, 8)
    answer_types = [step.answer_type for step in catalog.find_lesson("homework").steps]
    assert answer_types.count("number") == 4
    assert len(notes) == 5  # one for each numeric question, and one for the challenge
    assert errors == [] and [note for note in notes if "already won" in note] == []
    assert [note for note in notes if "FAILS" in note and "right answers" in note] == []


def test_only_an_error_in_the_homework_itself_aborts_grading(create_submission, grade_files, teacher):
    files = {"a.json": create_submission("ann")}
    Path("course/lecture.toml").write_text("not TOML")
    assert grade_files(files)[0]["ann"]["total"] == "4"
    Path("course/quiz.toml").write_text("not TOML")
    status, output = teacher("mark", "answers", "--course", "course", "-o", "m.csv")
    assert status == 2 and "Nothing was written" in output and "lecture" not in output
