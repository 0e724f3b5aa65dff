"""The charts of a `Decomposition`: bias, variance and noise, overall and point by point."""

from ensemble_lab.experiments.decomposition import Decomposition
from ensemble_lab.plotting.builders.decomposition.error_terms import build_terms_chart
from ensemble_lab.plotting.builders.decomposition.headline import build_decomposition_headline
from ensemble_lab.plotting.chart import ChartSet


def build_decomposition_charts(result: Decomposition) -> ChartSet:
    headline = build_decomposition_headline(result)
    return ChartSet(headline, [build_terms_chart(result)], data_name=result.data.name)
