"""Write the two “Show the code” scripts: the lab's call for a view, and its scikit-learn equivalent."""

from ensemble_lab.exported_tables import get_csv_name
from ensemble_lab.parameter_parsing import get_dataset_defaults
from ensemble_lab.parameters import Settings
from ensemble_lab.reading import Choices
from ensemble_lab.utils.code import Code, write_imports
from ensemble_lab_app.settings.validation import ResolvedSettings
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.script_context import ScriptContext


def write_snippets(
    resolved: ResolvedSettings, upload: tuple[str, Choices | None] | None, n_replicates: int | None
) -> tuple[str, str]:
    """Return the script that calls the lab, and the script that uses scikit-learn.

    `upload` is the table's file name and reading options, which are None in a student edition.
    `n_replicates` is the number of training sets that the page used, if it used any.
    """
    if n_replicates:
        resolved = resolved.replace_settings(replicates=n_replicates)
    arguments = _write_arguments(resolved)
    header = "import ensemble_lab as lab\n"
    table = resolved.data_config.table or resolved.dataset.table
    if upload and table:
        data_argument = _write_data_argument(*upload, table.target)
        arguments["dataset"] = data_argument.text
        header += write_imports(data_argument.imports)
    if estimator := resolved.settings.estimator:
        header += f"\n# `estimator` is the one that you gave the lab: {estimator.describe()}\n"
        arguments["learner"] = "learner=estimator"

    view = VIEWS[resolved.view.name]
    context = ScriptContext(resolved, arguments)
    lab_script = f"{header}\nresult = {view.write_call(context)}\nprint(result)\n"
    sklearn_code = view.write_script(context)
    sklearn_script = f"{write_imports(sklearn_code.imports)}\n{header}\n{sklearn_code}"
    return lab_script, sklearn_script


def _write_arguments(resolved: ResolvedSettings) -> dict[str, str]:
    """Return "key=value", by key, for the dataset and for each changed setting that affects the call."""
    values = resolved.settings.to_dict()
    defaults = {**resolved.settings.schema.defaults, **get_dataset_defaults(values)}
    keys = [*Settings.schema.defaults, *resolved.view.arguments]
    if not resolved.view.refits:
        keys.remove("replicates")
    return {
        key: f"{key}={values[key]!r}"
        for key in keys
        if resolved.is_applicable(key) and (key == "dataset" or values[key] != defaults[key])
    }


def _write_data_argument(file_name: str, choices: Choices | None, target: str) -> Code:
    """Return the `data` argument that reads the file with the same `choices` as the page."""
    if choices is None:
        text = f"data=read_exported_table({get_csv_name(file_name)!r})"
        return Code(text, frozenset({"ensemble_lab.exported_tables.read_exported_table"}))
    changed = {key: value for key, value in vars(choices).items() if value != getattr(Choices(), key)}
    if changed.keys() <= {"target"}:
        return Code(f"data={file_name!r}, target={target!r}")
    options = ", ".join(f"{key}={value!r}" for key, value in changed.items())
    text = f"data=read_table({file_name!r}, Choices({options})).table"
    return Code(text, frozenset({"ensemble_lab.reading.Choices", "ensemble_lab.reading.read_table"}))
