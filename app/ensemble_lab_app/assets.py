"""Load the templates, styles and scripts in `static/`.

`panel serve` does not serve that directory, so the page inlines its files.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ensemble_lab.plotting import theme

_PACKAGE_DIRECTORY = Path(__file__).parent
# `static/` and `app/` are inside the package in a wheel, and at the repository's root in a checkout.
_ROOT_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "static").is_dir() else _PACKAGE_DIRECTORY.parents[1]
)
STATIC_DIRECTORY = _ROOT_DIRECTORY / "static"
APP_DIRECTORY = _ROOT_DIRECTORY / "app"
COMPILED_TEMPLATE_DIRECTORY = "compiled-templates"
# In cascade order: a later style sheet overrides an earlier one.
_STYLE_SHEETS = (
    "layout",
    "controls",
    "cards",
    "trees",
    "mechanisms",
    "panels",
    "lessons",
    "small-screens",
    "present",
)
_MACRO_TEMPLATES = ("parts.html", "trees.html", "animations.html")
_IMPORT_PATTERN = re.compile(r'^import .* from "\./(.*)";\n', re.MULTILINE)

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(STATIC_DIRECTORY / "templates"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def enable_template_bytecode_cache() -> None:
    """Cache compiled templates on disk, since compiling them in a browser takes half a second.

    The static site's build fills the cache directory.
    """
    cache_directory = STATIC_DIRECTORY / COMPILED_TEMPLATE_DIRECTORY
    cache_directory.mkdir(exist_ok=True)
    TEMPLATES.bytecode_cache = jinja2.FileSystemBytecodeCache(str(cache_directory))


def render_template(template: str, **values: Any) -> Markup:
    """Render `template` with `values`. Every value but Markup is escaped, so user input stays text."""
    return Markup(TEMPLATES.get_template(template).render(values))


def render_macro(name: str, *arguments: Any) -> Markup:
    """Call the macro `name` from the first of `_MACRO_TEMPLATES` that defines it."""
    for template in _MACRO_TEMPLATES:
        module = TEMPLATES.get_template(template).module
        if hasattr(module, name):
            return Markup(getattr(module, name)(*arguments))
    raise LookupError(f"Unknown macro: name={name!r} is not defined in {_MACRO_TEMPLATES}.")


@cache
def bundle_styles() -> str:
    """Return the theme's CSS variables, followed by all style sheets."""
    return theme.format_css_variables() + "".join(
        _read_static_file(f"css/{name}.css") for name in _STYLE_SHEETS
    )


@cache
def bundle_script(entry_module: str) -> str:
    """Concatenate a module of static/js and its transitive imports, dependencies first.

    The import statements are removed, so top-level names must be unique across the modules.
    """
    modules: dict[str, str] = {}

    def add_module(name: str) -> None:
        source = _read_static_file(f"js/{name}")
        for imported_name in _IMPORT_PATTERN.findall(source):
            add_module(imported_name)
        modules.setdefault(name, _IMPORT_PATTERN.sub("", source))

    add_module(entry_module)
    return "".join(modules.values())


def _read_static_file(name: str) -> str:
    return (STATIC_DIRECTORY / name).read_text(encoding="utf-8")
