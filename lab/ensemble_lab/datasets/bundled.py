"""The real datasets that are bundled with scikit-learn."""

from functools import cache

import numpy as np

from ensemble_lab.datasets.definition import DatasetDefinition
from ensemble_lab.datasets.feature import create_numeric_features
from ensemble_lab.datasets.settings import TABLE_SETTINGS
from ensemble_lab.datasets.table import Table


@cache
def load_bundled_table(name: str, target: str) -> Table:
    from sklearn import datasets  # slow to import, and most runs never need it

    loader = getattr(datasets, f"load_{name}")
    bunch = loader(scaled=False) if name == "diabetes" else loader()
    return Table(
        X=bunch.data.astype(np.float32),
        y=bunch.target.astype(float),
        features=create_numeric_features(*map(str, bunch.feature_names)),
        target=target,
        classes=tuple(map(str, bunch.get("target_names", ()))),
    )


def _define_dataset(name: str, target: str, *map_features: str) -> DatasetDefinition:
    return DatasetDefinition(
        name,
        lambda _: load_bundled_table(name, target),
        TABLE_SETTINGS,
        map_features=map_features,
        is_well_scaled=True,
    )


BUNDLED_DATASETS = (
    _define_dataset("iris", "species", "petal length (cm)", "petal width (cm)"),
    _define_dataset("wine", "cultivar", "flavanoids", "color_intensity"),
    _define_dataset("breast_cancer", "diagnosis", "worst radius", "worst concave points"),
    _define_dataset("diabetes", "progression", "bmi", "s5"),
)
