"""The settings that several datasets share."""

from typing import Any

import numpy as np

from ensemble_lab.utils.setting import (
    MAX_SEED,
    Boolean,
    Choice,
    Declarations,
    FeatureName,
    Integer,
    Number,
    Page,
    Section,
)

_NOISE_HELP = "The amount of random noise in the data"
_NOISE_SWEEP_SIZE = 6
_SIZE_STOPS = (20, 30, 40, 50, 75, 100, 150, 200, 250, 300, 400, 500, 750, 1000, 1500, 2000, 3000, 4000, 5000)


def _list_noise_levels(config: Any) -> list[float]:
    levels = np.linspace(0, config.dataset.max_noise, _NOISE_SWEEP_SIZE)
    return list(levels.round(2).tolist())


def _can_choose_map_axes(page: Page) -> bool:
    return len(page.info.feature_names) > 2 and (page.view.has_map or page.settings.only_mapped)


SEED_SETTINGS: Declarations = {
    "seed": Integer(
        default=186,  # at the defaults, its test and out-of-bag accuracies are all near their medians
        bounds=(0, MAX_SEED),
        label="Data seed",
        get_label=lambda page: "New training set" if page.info.is_synthetic else "New split",
        help="The random seed of the training set",
        get_help=lambda page: f"The current seed is {page.settings.seed}",
        section=Section.DATA,
        position=90,
        control="reseed",
    ),
}

GENERATOR_SETTINGS: Declarations = {
    **SEED_SETTINGS,
    "n": Integer(
        default=250,
        bounds=(5, 1_000_000),
        page_bounds=(20, 5000),
        stops=_SIZE_STOPS,
        sweep_values=(20, 50, 100, 250, 500, 1000),
        label="Training points",
        help="n: the number of training examples",
        section=Section.DATA,
        position=30,
    ),
    "noise": Number(
        default=0.2,
        bounds=(0, 100),
        page_bounds=(0, 5),
        get_maximum=lambda page: page.dataset.max_noise,
        sweep_values=_list_noise_levels,
        label="Noise",
        help=_NOISE_HELP,
        get_help=lambda page: page.dataset.noise_caption or _NOISE_HELP,
        section=Section.DATA,
        position=20,
        is_primary=True,
    ),
}

MAP_SETTINGS: Declarations = {
    "map_x": FeatureName(
        label="Map across",
        help="The feature on the horizontal axis",
        section=Section.DATA,
        position=60,
        applies=_can_choose_map_axes,
    ),
    "map_y": FeatureName(
        label="Map up",
        help="The feature on the vertical axis",
        section=Section.DATA,
        position=60,
        applies=_can_choose_map_axes,
    ),
}

TABLE_SETTINGS: Declarations = {
    **SEED_SETTINGS,
    **MAP_SETTINGS,
    "only_mapped": Boolean(
        label="Train on these two only",
        help="Fit the models to the two plotted features only",
        section=Section.DATA,
        position=70,
        applies=lambda page: len(page.info.feature_names) > 2,
        resets_with_dataset=True,
    ),
    "test_size": Number(
        default=0.25,
        bounds=(0.001, 0.95),
        page_bounds=(0.05, 0.9),
        step=0.05,
        sweep_values=(0.1, 0.25, 0.5, 0.75, 0.9),
        label="Test share",
        help="Proportion of rows in the test set",
        section=Section.MORE,
        position=70,
    ),
    "split": Choice(
        default="random",
        options={"random": "Random rows", "last": "The last rows"},
        label="Hold out",
        help="Which rows form the test set. Use the last rows for a time series",
        section=Section.MORE,
        position=70,
    ),
}
