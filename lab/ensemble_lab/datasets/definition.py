"""The registry entry of a dataset, the config that selects its rows, and its metadata."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ensemble_lab.datasets.dataset import DataGenerator
from ensemble_lab.datasets.projection import Projection
from ensemble_lab.datasets.settings import GENERATOR_SETTINGS, MAP_SETTINGS
from ensemble_lab.datasets.simulation import Simulation
from ensemble_lab.datasets.table import Table
from ensemble_lab.metrics.task import Task, create_task
from ensemble_lab.utils.setting import Declarations


@dataclass(frozen=True)
class DataConfig:
    """The values that determine a dataset's rows. It is hashable, and serves as a cache key."""

    name: str
    n: int = 250
    noise: float = 0.2
    features: int = 2
    extra: str = "views"
    seed: int = 0
    map_features: tuple[str, str] = ("", "")
    only_mapped: bool = False
    points: str = ""
    table: Table | None = None
    simulation: Simulation | None = None
    test_size: float = 0.25
    split: str = "random"
    parameters: tuple[tuple[str, Any], ...] = ()  # the values of its definition's `parameter_keys`
    hold_out: bool = True  # if False, all of a table's rows are both the training set and the test set


_STANDARD_KEYS = frozenset([*(config_field.name for config_field in fields(DataConfig)), *MAP_SETTINGS])


@dataclass(frozen=True)
class DatasetDefinition:
    """An entry of the `DATASETS` registry."""

    name: str
    # Returns a generator or a table. It receives the `DataConfig`, and a keyword argument for each of
    # `parameter_keys`.
    factory: Callable[..., DataGenerator | Table]
    settings: Declarations = field(default_factory=lambda: GENERATOR_SETTINGS)  # all that affect the dataset
    noise_caption: str = ""  # the help text of the noise slider
    thumbnail: Mapping[str, Any] | None = None  # the `DataConfig` values of its thumbnail in the picker
    preset: Mapping[str, Any] = field(default_factory=dict)  # settings that the page applies on selection
    defaults: Mapping[str, Any] = field(default_factory=dict)  # overrides of the settings' declared defaults
    max_noise: float = 0.5  # the maximum of the noise slider
    map_features: tuple[str, ...] = ()  # the default features of the map's two axes
    projection: Projection | None = None  # a fixed projection, which does not depend on the rows
    is_well_scaled: bool = False  # whether X is float32 of moderate magnitude, which needs no encoding
    is_drawn: bool = False  # whether the rows come from `DataConfig.points`
    is_uploaded: bool = False  # whether the rows come from `DataConfig.table` or `DataConfig.simulation`
    table: Table | None = None  # a course's table, which must be registered in every process

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def parameter_keys(self) -> list[str]:
        """The keys of its settings that are not fields of `DataConfig`."""
        return [key for key in self.settings if key not in _STANDARD_KEYS]

    def create_source(self, config: DataConfig) -> DataGenerator | Table:
        """Create the generator or the table. A parameter that `config` omits has its default."""
        defaults = {key: self.settings[key].default for key in self.parameter_keys}
        parameters = defaults | dict(config.parameters)
        return self.factory(config, **parameters)


@dataclass(frozen=True)
class DatasetInfo:
    """The metadata of a dataset that is available without generating its rows."""

    feature_names: tuple[str, ...]  # every feature that the map can show
    n_features: int  # the number of features that the models are fitted to
    classes: tuple[str, ...]
    n_train_rows: int
    is_synthetic: bool

    @property
    def task(self) -> Task:
        return create_task(self.classes)

    @property
    def is_curve(self) -> bool:
        """Whether this is regression on one feature, which is plotted as a curve."""
        return self.n_features == 1 and not self.task.is_classification
