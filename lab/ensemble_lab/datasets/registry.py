"""The registry of datasets, and the loading of a `Dataset` from a `DataConfig`."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.stats import qmc

from ensemble_lab.datasets import bundled, drawing
from ensemble_lab.datasets.dataset import DataGenerator, Dataset, Sample
from ensemble_lab.datasets.definition import DataConfig, DatasetDefinition, DatasetInfo
from ensemble_lab.datasets.encoding import FeatureEncoder, TableFeatureEncoder
from ensemble_lab.datasets.projection import NO_FEATURE
from ensemble_lab.datasets.settings import TABLE_SETTINGS
from ensemble_lab.datasets.simulation import SimulationGenerator
from ensemble_lab.datasets.slicing import choose_axes, create_local_mean_slice, create_median_slice
from ensemble_lab.datasets.splitting import (
    count_test_rows,
    create_bootstrap_sampler,
    create_half_sampler,
    split_last_rows,
    split_stratified,
)
from ensemble_lab.datasets.synthetic import churn, classification_2d, regression_1d, regression_nd
from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.random_state import RandomStream
from ensemble_lab.utils.registry import Registry

N_TEST_POINTS = 2000
_LOG2_SOBOL_POINTS = 11  # Sobol points are generated in powers of two, and 2**11 >= N_TEST_POINTS
_SORT_BINS_PER_UNIT = 6


def _create_user_source(config: DataConfig) -> Table | DataGenerator:
    if config.simulation:
        return SimulationGenerator(config.simulation, config.noise)
    if config.table is None:
        raise InputError("dataset=table needs a table: give data= in Python, or --data on the command line.")
    return config.table


TABLE = DatasetDefinition("table", _create_user_source, TABLE_SETTINGS, is_uploaded=True)
DATASETS = Registry(
    *classification_2d.CLASSIFICATION_2D_DATASETS,
    *regression_1d.REGRESSION_1D_DATASETS,
    churn.CHURN,
    *regression_nd.REGRESSION_ND_DATASETS,
    *bundled.BUNDLED_DATASETS,
    drawing.DRAWING,
    TABLE,
)


def register_table(name: str, table: Table) -> None:
    """Register `table` as a dataset of this process. It gives the same results as if it were uploaded."""
    if name in DATASETS:
        DATASETS.remove(name)
    if table.groups is not None:  # it may have been read on a platform with a wider integer type
        table = replace(table, groups=table.groups.astype(np.intp))
    DATASETS.add(DatasetDefinition(name, lambda _: table, TABLE_SETTINGS, table=table))


def get_dataset_info(config: DataConfig) -> DatasetInfo:
    """Return a dataset's metadata, without generating or encoding its rows."""
    definition = DATASETS[config.name]
    source = definition.create_source(config)
    feature_names = source.feature_names
    n_features = len(feature_names)
    if isinstance(source, DataGenerator):
        return DatasetInfo(feature_names, n_features, source.classes, config.n, is_synthetic=True)

    if config.only_mapped:
        n_features = min(2, n_features)
    n_rows = len(source.y)
    n_train_rows = n_rows - count_test_rows(n_rows, config.test_size)
    # `_split_table` raises InputError if `test_size` leaves a class without a training row.
    has_too_few_rows = n_train_rows < len(source.classes) and not definition.is_drawn
    if source.groups is not None or has_too_few_rows:
        train_indices, _ = _split_table(definition, source, config)
        n_train_rows = len(train_indices)
    return DatasetInfo(feature_names, n_features, source.classes, n_train_rows, is_synthetic=False)


def load_dataset(config: DataConfig) -> Dataset:
    """Generate or split the rows that `config` identifies."""
    definition = DATASETS[config.name]
    source = definition.create_source(config)
    if isinstance(source, DataGenerator):
        return _load_from_generator(definition, source, config)
    return _load_from_table(definition, source, config)


def _load_from_generator(
    definition: DatasetDefinition, generator: DataGenerator, config: DataConfig
) -> Dataset:
    features = generator.get_features()
    target = "class" if generator.task.is_classification else "y"
    test_uniforms = _generate_test_uniforms(generator.n_uniforms, generator.n_extra_uniforms)
    test = _sort_spatially(generator.draw(test_uniforms))
    test_table = Table(test.X, test.y, features, target, generator.classes)
    # A generator's class indices are fixed, so the encoder must not renumber them.
    encoder = _create_encoder(definition, replace(test_table, classes=()))

    def encode_sample(sample: Sample) -> Sample:
        return replace(sample, encoded_X=encoder.transform(sample.X))

    def draw_training_set(replicate: int) -> Sample:
        rng = RandomStream.TRAINING.create_generator(config.seed, replicate)
        uniforms = rng.random((config.n, generator.n_uniforms))
        # Drawn column by column, so that adding a feature does not change the existing columns.
        extra_uniforms = rng.random((generator.n_extra_uniforms, config.n)).T
        return encode_sample(generator.draw(np.hstack([uniforms, extra_uniforms])))

    train = draw_training_set(0)
    projection = generator.create_projection()
    if projection is None:
        default_features = definition.map_features or generator.feature_names[:2]
        axes = choose_axes(test_table, train, config.map_features, default_features)
        projection = create_median_slice(test_table, axes)
    return Dataset(
        name="your simulation" if config.simulation else config.name,
        train=train,
        test=encode_sample(test),
        features=features,
        target=target,
        classes=generator.classes,
        projection=projection,
        fresh=draw_training_set,
        generator=generator if generator.knows_truth else None,
        encoder=encoder,
        labels=generator.labels,
    )


@lru_cache(16)
def _generate_test_uniforms(n_uniforms: int, n_extra_uniforms: int) -> Array:
    """Return the test set's uniform numbers, of shape (N_TEST_POINTS, n_uniforms + n_extra_uniforms).

    The first `n_uniforms` columns are scrambled Sobol points, which estimate a score more precisely than
    random points do.
    """
    sobol_points = qmc.Sobol(n_uniforms, rng=0).random_base2(_LOG2_SOBOL_POINTS)[:N_TEST_POINTS]
    rng = RandomStream.LABELS.create_generator(1)
    extra_uniforms = rng.random((n_extra_uniforms, N_TEST_POINTS)).T
    return np.hstack([sobol_points, extra_uniforms])


def _sort_spatially(sample: Sample) -> Sample:
    """Sort the rows by bins of the first feature, and within each bin by the second feature.

    Consecutive rows then follow similar paths in a tree, so branch prediction halves the prediction time.
    """
    bins = np.floor(sample.X[:, 0] * _SORT_BINS_PER_UNIT)
    second_feature = min(1, sample.X.shape[1] - 1)
    return sample.take(np.lexsort((sample.X[:, second_feature], bins)))


def _load_from_table(definition: DatasetDefinition, table: Table, config: DataConfig) -> Dataset:
    if table.task.is_classification and len(np.unique(table.y)) < 2:
        raise InputError("The models need points of at least two classes.")
    encoder = _create_encoder(definition, table)
    all_rows = Sample(table.X, table.y, table.groups, encoder.transform(table.X))
    if config.hold_out:
        train_indices, test_indices = _split_table(definition, table, config)
    else:
        train_indices = test_indices = np.arange(len(all_rows))
    train = all_rows.take(train_indices)
    test = all_rows.take(test_indices)

    axes = choose_axes(table, train, config.map_features, definition.map_features)
    if config.only_mapped and axes[1] != NO_FEATURE:
        return _load_mapped_features(definition, table, config, axes)

    create_sampler = create_bootstrap_sampler if definition.is_drawn else create_half_sampler
    return Dataset(
        name=table.name if definition.is_uploaded else config.name,
        train=train,
        test=test,
        features=table.features,
        target=table.target,
        classes=table.classes,
        projection=definition.projection or create_local_mean_slice(table, train, axes),
        fresh=create_sampler(train, config.seed),
        encoder=encoder,
        uses_halves=not definition.is_drawn,
        reading_notes=(*table.notes, *_list_ordered_split_notes(config, train, test)),
        is_resampled=definition.is_drawn,
        labels=table.labels,
    )


def _load_mapped_features(
    definition: DatasetDefinition, table: Table, config: DataConfig, axes: tuple[int, int]
) -> Dataset:
    """Load `table` with only the two features whose indices are `axes`."""
    x_feature, y_feature = (table.features[index] for index in axes)
    reduced_table = replace(table, X=np.ascontiguousarray(table.X[:, axes]), features=(x_feature, y_feature))
    reduced_config = replace(config, only_mapped=False, map_features=(x_feature.name, y_feature.name))
    return _load_from_table(definition, reduced_table, reduced_config)


def _list_ordered_split_notes(config: DataConfig, train: Sample, test: Sample) -> list[str]:
    """Describe the test set of `split="last"`, and warn if a group has rows on both sides of the split."""
    if config.split != "last" or not config.hold_out:
        return []
    note = f"The last {len(test):,} rows are held out."
    if train.groups is not None and test.groups is not None and np.isin(test.groups, train.groups).any():
        note += " Some of them share a subject with training rows, or are copies of them."
    return [note]


def _create_encoder(definition: DatasetDefinition, table: Table) -> FeatureEncoder:
    return FeatureEncoder() if definition.is_well_scaled else TableFeatureEncoder(table)


def _split_table(definition: DatasetDefinition, table: Table, config: DataConfig) -> tuple[Array, Array]:
    """Return the indices of the training rows and of the test rows."""
    if config.split == "last":
        return split_last_rows(len(table.y), config.seed, config.test_size)
    if table.task.is_classification:
        # Stratify by the encoded labels, so that the split does not depend on the names of the classes.
        target_only_table = replace(table, X=table.X[:, :0], features=())
        strata = _create_encoder(definition, target_only_table).encode_labels(table.y)
    else:
        strata = np.zeros(len(table.y))
    return split_stratified(strata, table.groups, config.seed, config.test_size)
