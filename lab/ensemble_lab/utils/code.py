"""Python source text that carries its own imports, for "Show the code"."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Code:
    """An expression or some statements.

    `imports` holds dotted names, such as "sklearn.svm.SVC". `variables` holds the names that the script
    defines only on request: "rows" is the number of training rows.
    """

    text: str
    imports: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return self.text


RANDOM_STATE = Code("random")  # every script defines this numpy RandomState


def write_call(dotted_name: str, /, *arguments: Any, **keywords: Any) -> Code:
    """Write a call of an importable function or class. An argument is a `Code` or a literal value.

    >>> print(write_call("sklearn.svm.SVC", C=2.0, kernel="rbf"))
    SVC(C=2.0, kernel='rbf')
    """
    texts = [_format_argument(value) for value in arguments]
    texts += [f"{key}={_format_argument(value)}" for key, value in keywords.items()]
    parts = [value for value in (*arguments, *keywords.values()) if isinstance(value, Code)]
    name = dotted_name.rpartition(".")[2]
    return combine_code(f"{name}({', '.join(texts)})", parts, imports=[dotted_name])


def combine_code(text: str, parts: Iterable[Code] = (), *, imports: Iterable[str] = ()) -> Code:
    """Return `text` with `imports`, and with all that the `parts` which it contains require."""
    all_imports = set(imports)
    variables: set[str] = set()
    for part in parts:
        all_imports |= part.imports
        variables |= part.variables
    return Code(text, frozenset(all_imports), frozenset(variables))


def write_imports(dotted_names: Iterable[str]) -> str:
    """Write one import statement per module, sorted. A name such as "numpy as np" imports a module."""
    statements = []
    names_by_module: dict[str, list[str]] = {}
    for dotted_name in sorted(dotted_names):
        module, _, name = dotted_name.rpartition(".")
        if module:
            names_by_module.setdefault(module, []).append(name)
        else:
            statements.append(f"import {name}\n")
    statements += [f"from {module} import {', '.join(names)}\n" for module, names in names_by_module.items()]
    return "".join(statements)


def _format_argument(value: Any) -> str:
    return value.text if isinstance(value, Code) else repr(value)
