"""Independent random streams, so that changing one setting does not change unrelated draws."""

from enum import IntEnum

import numpy as np


class RandomStream(IntEnum):
    """A purpose of random numbers. Its value is part of the seed, so changing it changes the results."""

    TRAINING = 0
    SPLIT = 1
    LABELS = 2
    BOOTSTRAP = 3
    FEATURES = 4
    SHUFFLE = 5
    SHADOW_FEATURES = 6

    def create_bit_generator(self, *key: int) -> np.random.PCG64:
        return np.random.PCG64([self.value, *key])

    def create_generator(self, *key: int) -> np.random.Generator:
        """Create a generator that is seeded by this stream and `key`, such as a seed and a tree index."""
        return np.random.Generator(self.create_bit_generator(*key))
