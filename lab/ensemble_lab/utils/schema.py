"""All the settings of an interface, collected from the definitions that declare them."""

from collections.abc import Callable, ItemsView, Iterator, Mapping
from typing import Any, NamedTuple

from ensemble_lab.utils.registry import Registry
from ensemble_lab.utils.setting import Choice, Declarations, Effect, MultipleChoice, Setting, Shorthand

Values = dict[str, Any]


class _Index(NamedTuple):
    """The lookup tables of a `Schema`, which are valid for one `Registry.revision`."""

    revision: int
    settings: dict[str, Setting]
    defaults: Values
    shorthands: dict[str, Shorthand]
    owned_keys: frozenset[str]
    keys_by_effect: dict[Effect, frozenset[str]]


class Schema(Mapping[str, Setting]):
    """Settings by key: `declarations`, and those of each definition that a `Choice` among them offers."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = dict(declarations)
        self._cached_index: _Index | None = None

    def add(self, key: str, setting: Setting) -> None:
        self._declarations[key] = setting
        self._cached_index = None

    @property
    def defaults(self) -> Mapping[str, Any]:
        """The default of every stored setting, which excludes shorthands."""
        return self._get_index().defaults

    @property
    def owned_keys(self) -> frozenset[str]:
        """The keys that definitions declare. Each applies only while one of its owners is selected."""
        return self._get_index().owned_keys

    def get_keys(self, effect: Effect) -> frozenset[str]:
        """Return the keys of the stored settings that have `effect`."""
        return self._get_index().keys_by_effect[effect]

    def select_keys(self, condition: Callable[[Setting], object]) -> list[str]:
        return [key for key, setting in self.items() if condition(setting)]

    def expand_shorthands(self, changes: Mapping[str, Any], current: Mapping[str, Any]) -> Values:
        """Replace each shorthand in `changes`, such as `boosting=True`, with a value of its target.

        False removes the name from the `current` list, unless it is the only one. It does not override a
        list that is itself among the `changes`.
        """
        expanded = dict(changes)
        for key, shorthand in self._get_index().shorthands.items():
            if key not in expanded:
                continue
            target = self[shorthand.target]
            assert isinstance(target, MultipleChoice)
            names = set(expanded.get(shorthand.target, current[shorthand.target]).split(","))
            if expanded.pop(key):
                names.add(key)
            elif shorthand.target not in changes and len(names) > 1:
                names.discard(key)
            expanded[shorthand.target] = target.join_names(names)
        return expanded

    def items(self) -> ItemsView[str, Setting]:
        return self._get_index().settings.items()

    def __getitem__(self, key: str) -> Setting:
        return self._get_index().settings[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._get_index().settings)

    def __len__(self) -> int:
        return len(self._get_index().settings)

    def _get_index(self) -> _Index:
        if self._cached_index is None or self._cached_index.revision != Registry.revision:
            self._cached_index = self._build_index()
        return self._cached_index

    def _build_index(self) -> _Index:
        revision = Registry.revision
        settings: dict[str, Setting] = {}
        owned_keys: set[str] = set()
        for key, setting in self._declarations.items():
            _merge_declarations(settings, {key: setting})
            if isinstance(setting, Choice) and isinstance(setting.options, Registry):
                for definition in setting.options.values():
                    _merge_declarations(settings, definition.settings)
                    owned_keys.update(definition.settings)
        shorthands = {key: setting for key, setting in settings.items() if isinstance(setting, Shorthand)}
        defaults = {key: setting.default for key, setting in settings.items() if key not in shorthands}
        keys_by_effect = {
            effect: frozenset(key for key in defaults if settings[key].effect is effect) for effect in Effect
        }
        return _Index(revision, settings, defaults, shorthands, frozenset(owned_keys), keys_by_effect)


def _merge_declarations(settings: dict[str, Setting], declarations: Declarations) -> None:
    for key, setting in declarations.items():
        if settings.setdefault(key, setting) is not setting:
            raise ValueError(f"The setting {key!r} is declared twice. Share one declaration, or rename one.")
