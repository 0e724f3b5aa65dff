"""A student's ID, and the data that it gives them."""

import hashlib
import unicodedata

from ensemble_lab_app.settings.parameters import PageSettings

MAX_ID_LENGTH = 100


def normalize_id(typed: str) -> str:
    """Normalise whitespace and Unicode, and remove unprintable characters."""
    words = unicodedata.normalize("NFKC", typed).split()
    return "".join(filter(str.isprintable, " ".join(words))).strip()


def casefold_id(student: str) -> str:
    """Return the case-insensitive form of an ID, in which AB12 equals ab12."""
    return normalize_id(student).casefold()


def apply_student_seed(settings: PageSettings) -> PageSettings:
    """Derive the seed from the student's ID. Grading old files depends on this formula: never change it."""
    if not settings.student:
        return settings
    digest = hashlib.sha256(f"{settings.seed} {casefold_id(settings.student)}".encode()).digest()
    return settings.replace(seed=int.from_bytes(digest[:8]) % 10**9)
