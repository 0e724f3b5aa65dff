"""CSV files for tests to upload."""

import random

import numpy as np


def make_plants_csv(names=("height", "width", "soil", "kind"), labels=("fern", "moss")) -> bytes:
    """Return 80 rows with semicolons, decimal commas, an id column and one missing value."""
    rng = random.Random(1)

    def draw_measurement(mean):
        return f"{rng.gauss(mean, 1):.2f}".replace(".", ",")

    lines = [";".join(("id", *names))]
    for index in range(80):
        class_index = index // 40
        height = draw_measurement(5 + 2 * class_index)
        width = draw_measurement(3 - class_index)
        if index == 7:
            width = "NA"
        soil = rng.choice(("clay", "sand", "peat"))
        lines.append(";".join((str(index + 1), height, width, soil, labels[class_index])))
    return "\r\n".join(lines).encode("utf-8-sig")


def make_noise_csv(n_rows, n_features):
    """Return a table whose labels are independent of its features, so that trees grow large."""
    upper_bounds = [9999] * n_features + [2]
    rows = np.random.default_rng(0).integers(upper_bounds, size=(n_rows, n_features + 1)).tolist()
    feature_names = [f"x{index}" for index in range(n_features)]
    lines = [",".join([*feature_names, "label"])]
    for *values, class_index in rows:
        lines.append(",".join([*map(str, values), "NY"[class_index]]))
    return "\n".join(lines).encode()
