"""An example of a new dataset with one parameter.

To add it to the lab, put this file in `lab/ensemble_lab/datasets/synthetic/` and list `STRIPE` in `DATASETS`,
in `datasets/registry.py`. Then run `PYTHONPATH=tests python -m helpers.settings_page`, which updates the
reference tables and the typed keywords. `tests/app/test_examples.py` exercises this example.
"""

import numpy as np

from ensemble_lab.datasets.dataset import DataGenerator, Sample
from ensemble_lab.datasets.definition import DataConfig, DatasetDefinition
from ensemble_lab.datasets.settings import GENERATOR_SETTINGS
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.setting import Number, Section


class StripeGenerator(DataGenerator):
    """Points in the unit square, classified by whether they lie in a vertical stripe."""

    feature_names = ("x1", "x2")
    classes = ("outside", "inside")
    is_relevant = (True, False)

    def __init__(self, config: DataConfig, stripe_width: float) -> None:
        self.noise = config.noise  # the probability that a label is flipped
        self.stripe_width = stripe_width

    def compute_truth(self, X: Array) -> Array:
        """Return the probability of the second class, with shape (1, n_rows)."""
        is_inside = np.abs(X[:, 0] - 0.5) < self.stripe_width / 2
        return np.where(is_inside, 1 - self.noise, self.noise)[None]

    def draw(self, uniforms: Array) -> Sample:
        """Turn each row of uniform random numbers into one labeled point."""
        X = uniforms[:, :2].astype(np.float32)
        y = uniforms[:, 2] < self.compute_truth(X)[0]
        return Sample(X, y.astype(float))


STRIPE = DatasetDefinition(
    name="stripe",
    factory=StripeGenerator,  # called with a DataConfig, and with `stripe_width` as a keyword
    settings={
        **GENERATOR_SETTINGS,  # seed, n and noise
        "stripe_width": Number(
            default=0.5,
            bounds=(0.1, 0.9),
            step=0.05,
            sweep_values=(0.1, 0.5, 0.9),
            label="Stripe width",
            help="The fraction of the square that the stripe covers",
            section=Section.DATA,
        ),
    },
)
