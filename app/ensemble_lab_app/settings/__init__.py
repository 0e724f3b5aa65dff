"""The page's keys, links, and the rules between settings."""

from ensemble_lab_app.settings.parameters import PageSettings, get_setting_label, split_names

__all__ = ["PageSettings", "get_setting_label", "split_names"]
