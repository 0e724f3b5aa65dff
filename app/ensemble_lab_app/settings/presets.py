"""The settings that a dataset or a tab proposes when it is chosen on the page. Links never get them."""

from collections.abc import Mapping

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.parameter_parsing import Values
from ensemble_lab_app.settings.parameters import PageSettings
from ensemble_lab_app.settings.validation import ViewInfo, has_same_noise_scale


def get_preset_changes(before: PageSettings, after: PageSettings, views: Mapping[str, ViewInfo]) -> Values:
    """Return the further changes for a new dataset or tab. Values that the user has changed are kept."""
    defaults = PageSettings().to_dict()
    old_preset = _get_preset(views[before.view], before.dataset)
    new_view = views[after.view]
    if after.dataset != before.dataset:
        dataset = after.dataset
    elif after.view != before.view and _has_preset_data(before, views[before.view]):
        dataset = _get_preset_dataset(new_view)
    else:
        return {}
    new_preset = _get_preset(new_view, dataset) | {"dataset": dataset}

    old_values, new_values = defaults | old_preset, defaults | new_preset
    unchanged_keys = {key for key in old_preset | new_preset if getattr(before, key) == old_values[key]}
    if not has_same_noise_scale(before.dataset, after.dataset):
        unchanged_keys.add("noise")
    return {key: new_values[key] for key in unchanged_keys if not after.is_hidden(key)}


def _get_preset_dataset(view: ViewInfo) -> str:
    return str(view.preset.get("dataset", PageSettings().dataset))


def _get_preset(view: ViewInfo, dataset: str) -> Values:
    """A view's preset applies only on the dataset that it was chosen for."""
    view_preset = view.preset if dataset == _get_preset_dataset(view) else {}
    return {**DATASETS[dataset].defaults, **DATASETS[dataset].preset, **view_preset}


def _has_preset_data(settings: PageSettings, view: ViewInfo) -> bool:
    """Return False if the user has chosen the data or grown a tree on it: such data is kept across tabs."""
    expected = PageSettings().to_dict() | _get_preset(view, _get_preset_dataset(view))
    keys = ("dataset", "student", "cuts", *DATASETS[settings.dataset].settings)
    return all(getattr(settings, key) == expected[key] and not settings.is_hidden(key) for key in keys)
