"""Links to and from settings."""

from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, urlencode

from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import Values, format_query, get_dataset_defaults, parse_query
from ensemble_lab_app.settings.parameters import PageSettings

# Added to links by Bokeh, learning platforms and newsletters, and ignored without a notice.
_IGNORED_PREFIXES = ("bokeh-", "utm_", "fbclid", "gclid")


def is_link(text: str) -> bool:
    """Distinguish a link from a single key=value, whose value may contain any character."""
    key, _, value = text.partition("=")
    keys = (pair.partition("=")[0].removeprefix("amp;") for pair in value.split("&")[1:])
    return "?" in key or "/" in key or any(later_key in PageSettings.schema for later_key in keys)


def parse_link(link: str) -> dict[str, str]:
    """Parse a URL or a query string."""
    before, _, after = link.partition("#")[0].partition("?")
    query = link if "=" in before else after
    pairs = parse_qsl(query.replace("&amp;", "&"), keep_blank_values=True)
    return {key: text for key, text in pairs if not key.startswith(_IGNORED_PREFIXES)}


def format_link(settings: PageSettings, base: PageSettings, leave_out: Collection[str] = ()) -> str:
    """Encode the values that differ from `base`, which holds the defaults or the lesson step's values."""
    lesson_query = {"lesson": settings.lesson, "step": str(settings.step)} if settings.lesson else {}
    if settings.dataset != base.dataset:
        base = base.replace(**get_dataset_defaults(settings.to_dict()))
    query = lesson_query | format_query(settings.to_dict(), base.to_dict())
    return urlencode({key: text for key, text in query.items() if key not in leave_out}, safe=",:")


def parse_query_strictly(query: Mapping[str, str]) -> Values:
    """Parse `query`, and raise InputError where a link would get a notice."""
    values, notices = parse_query(PageSettings, query)
    if notices:
        raise InputError(notices[0].message)
    return values
