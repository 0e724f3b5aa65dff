"""The page's settings as typed keyword arguments, so that editors can complete and check them.

The fields are generated from the declarations by `PYTHONPATH=tests python -m helpers.settings_page`.
"""

from typing import Literal

from ensemble_lab.keywords import SettingKeywords


class PageSettingKeywords(SettingKeywords, total=False):
    """The built-in settings of the page, except `view`, which is a parameter of its own."""

    sample: int
    cuts: str
    cut: str
    change: int
    hard: bool
    test_points: bool
    oob: bool
    band: bool
    pins: str
    pen: Literal["blue", "orange", "pink", "erase"]
    sweep_model: str
    whatif_rho: float
    whatif_sigma2: float
    whatif_trees: int
    jury_skill: float
    jury_size: int
    jury_alike: float
    tree: int
    row: int
    drawn: int
    voted: int
    feature: str
    sweep_values: str
    embed: bool
    present: bool
    hide: str
    cards: str
    lesson: str
    step: int
    student: str
    details: bool
    error: bool
    ensemble: str
    spot_x: float
    spot_y: float
    sweep: str
