"""The site's lessons and tables, which are parsed at build time. A student can read all that is sent."""

import pickle
from pathlib import Path

from ensemble_lab_app.lessons.catalog import LessonCatalog

# These files hold the answers to homework, so the site has the students' catalog in their place.
LESSON_SOURCE_PREFIXES = ("ensemble_lab_app/static/lessons/", "ensemble_lab_app/static/example-course/")
_CATALOG_FILE_NAME = "catalog.pickle"


def serialize_course(catalog: LessonCatalog) -> dict[str, bytes]:
    return {_CATALOG_FILE_NAME: pickle.dumps(catalog.to_student_copy(), protocol=4)}


def load_course(root: Path) -> LessonCatalog:
    """Load the catalog that `serialize_course` wrote under `root`, and register its tables as datasets."""
    catalog: LessonCatalog = pickle.loads((root / _CATALOG_FILE_NAME).read_bytes())
    catalog.register_tables()
    return catalog
