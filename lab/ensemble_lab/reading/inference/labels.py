"""Find the spellings of a label that are equivalent."""

import re
import unicodedata
from collections import defaultdict

_WORD_SEPARATOR = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=[^\W\d_])")
_GENOTYPE = re.compile(r"(?:(.)\1+)+")
_WORD = re.compile(r"[^\W\d_]{3}|^(?:no|ok|ja|si)$")
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
_BOOLEANS = {"true": "True", "false": "False"}


def find_common_spellings(row_counts: dict[str, int]) -> dict[str, str]:
    """Map each text to the most frequent of its equivalent spellings."""
    keys = {text: _normalize_label(text) for text in row_counts}
    folded_keys = {key.casefold() for key in keys.values()}
    if folded_keys <= _BOOLEANS.keys():  # as pandas spells them, so that a frame and its file agree
        return {text: _BOOLEANS[key.casefold()] for text, key in keys.items()}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for text in sorted(row_counts, key=lambda text: (-row_counts[text], text)):
        key = keys[text]
        if folded_keys in _INITIALS or _is_case_insensitive(key):
            key = key.casefold()
        groups[key].append(text)
    return {text: group[0] for group in groups.values() for text in group}


def _normalize_label(text: str) -> str:
    """Remove what never distinguishes labels: character width, a final full stop, the kind of hyphen."""
    if text.isascii() and text.isalnum():
        return text
    return _WORD_SEPARATOR.sub(" ", unicodedata.normalize("NFKC", text).rstrip(".") or text)


def _is_case_insensitive(text: str) -> bool:
    """Return True for an ordinary word, and False for a case-sensitive code such as Aa or mM."""
    folded = text.casefold()
    has_plain_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return has_plain_case and bool(_WORD.search(folded)) and not _GENOTYPE.fullmatch(folded)
