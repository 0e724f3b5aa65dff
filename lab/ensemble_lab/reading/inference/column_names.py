"""Classify a column by the words of its name."""

import re
from enum import IntEnum

_ID_SUFFIXES = {"id", "uid", "uuid", "guid", "no", "nr", "number", "nummer", "key", "code", "idx"}
_ID_NAMES = {
    *("index", "row", "rowname", "rownames", "rowid", "rownum", "unnamed", "num", "serial"),
    *("obs", "observation", "case", "record", "sample", "subject", "patient", "participant", "respondent"),
    *("userid", "customerid", "passengerid", "patientid", "studentid", "sampleid"),
}
_ROW_NAMES = {
    *("index", "idx", "row", "rowname", "rownames", "rowid", "rownum", "rownumber", "unnamed", "zeile"),
}
_PERSON_NOUNS = {
    *("patient", "participant", "respondent", "person", "individual", "user", "customer", "client"),
    *("student", "pupil", "employee", "volunteer", "donor", "speaker", "subj", "proband"),
}
# These name subjects if the values contain digits, and categories otherwise.
_SUBJECT_NOUNS = {
    "subject",
    "animal",
    "mouse",
    "rat",
    "chick",
    "cow",
    "pig",
    "dog",
    "bird",
    "specimen",
    "litter",
}
# Alone, these also name a rank or an amount: a tournament seed, the size of a family.
_AMBIGUOUS_NOUNS = {
    *("fish", "tree", "plant", "seed", "child", "player", "case", "sample", "household", "family"),
}
_RECORD_NOUNS = {
    *("order", "invoice", "account", "ticket", "serial", "roll", "policy", "record", "transaction", "claim"),
    *("booking", "registration", "member", "phone", "reference", "ref", "row", "sl", "sr", "s", "obs"),
    *("school", "hospital", "clinic", "centre", "center", "site", "store", "plot", "batch", "lot"),
}
_ENTITY_NOUNS = _PERSON_NOUNS | _SUBJECT_NOUNS | _AMBIGUOUS_NOUNS
_CATEGORY_NOUNS = {
    *("zip", "post", "postal", "area", "region", "state", "country", "county", "city", "district"),
    *("type", "category", "class", "label", "target", "status", "species", "group", "segment", "level"),
    *("gender", "sex", "race", "department", "dept", "position", "job", "brand", "channel", "source"),
    *("treatment", "condition", "diagnosis", "disposition", "reason", "error", "color", "colour"),
    *("trial", "floor", "page", "year", "month", "week", "day", "date", "hour", "time", "season"),
}
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_DATE_WORDS = {"date", "datum", "fecha", "datetime", "timestamp", "dob", "birthday"}
_TIME_WORDS = {"year", "yr", "month", "week", "day", "date", "hour", "time", "timestamp"}
_STEPPED_QUANTITIES = {"age", "dose", "t", "level", "step", "size", "depth", "rank", "epoch", "atomic"}
_CLASS_NAMES = {"class", "classid", "classlabel", "label", "species", "category", "letter"}
_METADATA_NAMES = {
    *("year", "yr", "month", "date", "timestamp", "fold", "split", "set", "batch"),
    *("note", "notes", "remark", "remarks", "comment", "comments", "source"),
    *("day", "doy", "latitude", "longitude", "lat", "lon", "lng"),
}
_SPLIT_MODIFIERS = {"is", "in", "set", "flag", "row", "sample", "data"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


class IdStrength(IntEnum):
    """How strongly a column's name suggests that its repeated values identify subjects."""

    NONE = 0
    AMBIGUOUS = 1  # Seed
    NUMBER = 2  # order_no
    ID = 3  # store_id
    NOUN = 4  # Chick
    SUBJECT = 5  # patient_id


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a name in camel case, snake case or plain text."""
    return [word.lower() for word in _WORD.findall(name)]


def get_id_strength(name: str) -> IdStrength:
    words = split_words(name)
    if len(words) == 1 and words[0].endswith("id"):
        prefix = words[0].removesuffix("id")
        if prefix in _ENTITY_NOUNS or prefix in ("p", "usubj"):
            return IdStrength.SUBJECT

    nouns = [word for word in words if word not in _ID_WORDS | _ID_SUFFIXES | {"num", "name"}]
    has_id_word = _starts_or_ends_with(words, _ID_WORDS)
    if has_id_word and (not nouns or nouns[-1] in _ENTITY_NOUNS):
        return IdStrength.SUBJECT
    # "child no" identifies a child, but "num_child" and "child 2" do not.
    if len(nouns) == 1 and nouns[0] == words[0] and not any(map(str.isdigit, name)):
        if nouns[0] in _PERSON_NOUNS:
            return IdStrength.SUBJECT
        if nouns[0] in _SUBJECT_NOUNS:
            return IdStrength.NOUN
        if nouns[0] in _AMBIGUOUS_NOUNS:
            return IdStrength.AMBIGUOUS if len(words) == 1 else IdStrength.NOUN
    if not nouns or nouns[-1] in _CATEGORY_NOUNS or suggests_row_name(name):
        return IdStrength.NONE
    if has_id_word:
        return IdStrength.ID
    # "order number" is an id, but "Reynolds number" and "octane no." are measurements.
    if words[-1] in _ID_SUFFIXES - {"code", "idx"} and nouns[-1] in _RECORD_NOUNS | _ENTITY_NOUNS:
        return IdStrength.NUMBER
    return IdStrength.NONE


def suggests_id(name: str) -> bool:
    """Return whether the name is weak evidence of an id, which the values must confirm."""
    words = split_words(name)
    if not words:
        return name in ("#", "№")
    return "".join(words) in _ID_NAMES or words[0] == "id" or words[-1] in _ID_SUFFIXES


def is_id_name(name: str) -> bool:
    """Return whether the name alone shows that distinct integers are ids."""
    words = split_words(name)
    if _starts_or_ends_with(words, _ID_WORDS) or words in (["code"], ["key"]):
        return True
    return suggests_id(name) and get_id_strength(name) > IdStrength.AMBIGUOUS


def suggests_row_name(name: str) -> bool:
    return "".join(split_words(name)) in _ROW_NAMES


def suggests_date(name: str) -> bool:
    """Return True for "Order date" or "day", and False for "steps per day" or "sales to date"."""
    words = split_words(name)
    if words in (["day"], ["when"]):
        return True
    return _starts_or_ends_with(words, _DATE_WORDS) and words[-2:] != ["to", "date"]


def suggests_classes(name: str) -> bool:
    return "".join(split_words(name)) in _CLASS_NAMES


def suggests_split(name: str, true_fraction: float) -> bool:
    """Return whether a boolean column, true in `true_fraction` of the rows, marks a train-test split."""
    words = split_words(name)
    stem = " ".join(word for word in words if word not in _SPLIT_MODIFIERS)
    if stem in ("istrain", "holdout", "testid", "train test"):
        return True
    if stem in ("train", "training", "test", "validation") and len(words) > 1:
        return True
    # Alone, these words can name a vehicle or a treatment, but training rows are seldom a minority.
    if stem == "train":
        return true_fraction >= 0.45
    return stem in ("training", "split") and true_fraction > 0.6


def suggests_measurement(name: str) -> bool:
    """Return whether the name is that of a quantity that an experiment may step through as 1, 2, 3."""
    singular_words = {word.removesuffix("s") for word in split_words(name)}
    return name == "x" or not singular_words.isdisjoint(_TIME_WORDS | _STEPPED_QUANTITIES)


def suggests_metadata(name: str) -> bool:
    """Return whether the name is that of a column that is often appended after the target."""
    return "".join(split_words(name)) in _METADATA_NAMES


def _starts_or_ends_with(words: list[str], vocabulary: set[str]) -> bool:
    return bool(words) and (words[0] in vocabulary or words[-1] in vocabulary)
