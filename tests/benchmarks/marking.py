"""Time `ensemble-lab mark` on a class's submissions: `python tests/benchmarks/marking.py`.

The submissions answer the built-in homework. The baseline computes the answer key of one of its questions.
"""

import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime

from reporting import measure_seconds

from ensemble_lab_app.lessons.answer_changes import create_context
from ensemble_lab_app.lessons.answers import Answer, AnswersFile
from ensemble_lab_app.lessons.catalog import read_catalog

STUDENT_COUNT = 120


def write_submissions(path):
    """Write a zip file of arbitrary answers. A wrong answer costs as much to grade as a correct one."""
    lesson = read_catalog().find_lesson("homework")
    with zipfile.ZipFile(path, "w") as archive:
        for index in range(STUDENT_COUNT):
            values_by_type = {
                "number": "0.5",
                "settings": f"noise=0.{30 + index % 12}",
                "text": "Words. " * 60,
            }
            answers = {}
            for step in lesson.steps:
                value = values_by_type.get(step.answer_type) or step.choices[0].source
                answers[step.title] = Answer(value, create_context(step))
            file = AnswersFile(lesson.name, lesson.edition, f"s{index}", datetime.now(UTC), answers)
            archive.writestr(file.file_name, file.to_json())


def measure_command(directory, *arguments):
    command = [sys.executable, "-c", "from ensemble_lab_app.cli import main; main()", *arguments]
    return measure_seconds(lambda: subprocess.run(command, cwd=directory, check=True, capture_output=True))


def main():
    with tempfile.TemporaryDirectory() as directory:
        write_submissions(f"{directory}/answers.zip")
        key_seconds = measure_command(
            directory, "run", "compare", "dataset=moons", "--seeds", f"1-{STUDENT_COUNT}", "-o", "key.csv"
        )
        grading_seconds = measure_command(directory, "mark", "answers.zip", "-o", "marks.csv")
    print(
        f"{STUDENT_COUNT} files: {grading_seconds:.1f} s, "
        f"{grading_seconds / key_seconds:.1f} times one question's key ({key_seconds:.1f} s)"
    )


if __name__ == "__main__":
    main()
