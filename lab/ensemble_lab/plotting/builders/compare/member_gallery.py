"""The first members of an ensemble, each as a small map."""

from functools import partial

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.grid_predictions import predict_each_on_grid
from ensemble_lab.ensemble.methods import EnsembleMethod
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.plotting import gallery, maps
from ensemble_lab.plotting.builders.compare.boosting_stages import BoostingStages
from ensemble_lab.plotting.builders.labels import describe_models
from ensemble_lab.plotting.chart import Chart, Columns
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_count


def count_tiles(result: Comparison) -> int:
    return min(result.trees, gallery.GALLERY_COLUMNS * gallery.GALLERY_ROWS)


def get_member_noun(result: Comparison, model: EnsembleMethod) -> str:
    return result.config.create_ensemble_config(model).learner.noun if model.is_average else "stage"


def build_gallery_chart(result: Comparison, model: EnsembleMethod) -> Chart:
    data, ensemble = result.data, result.run.ensembles[model]
    tile_count, noun = count_tiles(result), get_member_noun(result, model)
    output_names = maps.list_output_names(data)
    if model.is_average:
        values = predict_each_on_grid(data, ensemble.members[:tile_count], gallery.TILE_GRID_SIZE)
        figure, note = gallery.create_gallery_figure(data, values, model.color), ""
    else:
        stages = BoostingStages(ensemble, tile_count)
        values = stages.compute_corrections(gallery.TILE_GRID_SIZE)
        figure, note = stages.create_gallery(values, model.color), stages.note
        output_names = [f"contribution to {name}" for name in output_names]
    return Chart(
        "gallery",
        f"The first {noun}s",
        note,
        models=describe_models(result.config, [model], result.trees),
        figure=figure,
        summary=f"The predictions of the first {format_count(tile_count, noun)}, each alone.",
        numbers=partial(_tabulate_members, data, values, noun, output_names),
    )


def _tabulate_members(data: Dataset, values: Array, noun: str, output_names: list[str]) -> Columns:
    """`values` has shape (members, outputs, height, width)."""
    columns = maps.tabulate_grid(data, gallery.TILE_GRID_SIZE)
    for member_number, member_values in enumerate(values, start=1):
        for name, output_values in zip(output_names, member_values, strict=True):
            columns[f"{noun} {member_number}: {name}"] = output_values.ravel()
    return columns
