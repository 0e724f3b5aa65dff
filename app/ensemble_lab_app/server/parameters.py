"""Converts declared settings to Param parameters, which Panel's widgets and watchers work with."""

from typing import Any

import param

from ensemble_lab.utils.setting import Boolean, Choice, Integer, MultipleChoice, Number, Setting


def create_parameter(setting: Setting) -> Any:
    keywords: dict[str, Any] = {"default": setting.default, "label": setting.label, "doc": setting.help}
    if isinstance(setting, Number):
        parameter_class: Any = param.Integer if isinstance(setting, Integer) else param.Number
        return parameter_class(
            bounds=setting.bounds, softbounds=setting.page_bounds, step=setting.step, **keywords
        )
    if isinstance(setting, Choice) and not isinstance(setting, MultipleChoice):
        objects = {setting.get_option_label(name): name for name in setting.options}
        return param.Selector(objects=objects, **keywords)
    if isinstance(setting, Boolean):
        return param.Boolean(**keywords)
    return param.String(**keywords)
