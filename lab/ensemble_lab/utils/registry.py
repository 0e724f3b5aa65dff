"""A registry of named definitions, from which settings, controls and links are derived."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Protocol


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...


class Registry[Definition: Named](Mapping[str, Definition]):
    """Definitions by name, in order of registration."""

    revision: ClassVar[int] = 0  # incremented when any registry changes, to invalidate derived caches

    def __init__(self, *definitions: Definition) -> None:
        self._definitions: dict[str, Definition] = {}
        for definition in definitions:
            self.add(definition)

    def add(self, definition: Definition) -> None:
        if definition.name in self:
            raise ValueError(f"A definition with name={definition.name!r} is already registered.")
        self._definitions[definition.name] = definition
        Registry.revision += 1

    def remove(self, name: str) -> None:
        del self._definitions[name]
        Registry.revision += 1

    def __getitem__(self, name: str) -> Definition:
        return self._definitions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __len__(self) -> int:
        return len(self._definitions)
