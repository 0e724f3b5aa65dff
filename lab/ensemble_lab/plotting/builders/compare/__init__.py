"""The charts of a `Comparison`: prediction maps, score curves and a gallery of ensemble members."""

from ensemble_lab.ensemble.forest import FOREST
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.plotting.builders.compare.headline import build_comparison_headline
from ensemble_lab.plotting.builders.compare.member_gallery import build_gallery_chart
from ensemble_lab.plotting.builders.compare.prediction_maps import MapBuilder
from ensemble_lab.plotting.builders.compare.score_curves import CurveBuilder
from ensemble_lab.plotting.builders.labels import get_shown_ensembles, select_model
from ensemble_lab.plotting.chart import ChartSet


def build_comparison_charts(result: Comparison) -> ChartSet:
    display = result.data.task.score_display
    map_builder = MapBuilder(result, result, display)
    charts = [map_builder.build_model_map(model) for model in result.config.shown_models]
    charts.append(map_builder.build_legend())
    if ensembles := get_shown_ensembles(result.config):
        charts.append(CurveBuilder(result, display, result.trees).build_chart())
        charts.append(build_gallery_chart(result, select_model(ensembles, FOREST.name)))
    return ChartSet(
        build_comparison_headline(result, display),
        charts,
        data_name=result.data.name,
        train_row_count=len(result.data.train),
    )
