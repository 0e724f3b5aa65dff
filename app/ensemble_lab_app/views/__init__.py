"""The registry of views, one per tab. A view computes view models and imports no other view."""

from ensemble_lab.utils.registry import Registry
from ensemble_lab_app.settings.parameters import register_views
from ensemble_lab_app.views import correlation, grow, importance, sweep
from ensemble_lab_app.views.animations import bootstrap_sample, jury, validation_curve, votes
from ensemble_lab_app.views.animations.base import add_animations
from ensemble_lab_app.views.bootstrap import view as bootstrap
from ensemble_lab_app.views.compare import view as compare
from ensemble_lab_app.views.decomposition import view as decomposition

VIEWS = Registry(
    grow.VIEW,
    compare.VIEW,
    add_animations(decomposition.VIEW, validation_curve.VALIDATION_CURVE_ANIMATION),
    add_animations(correlation.VIEW, jury.JURY_ANIMATION),
    add_animations(bootstrap.VIEW, bootstrap_sample.BOOTSTRAP_ANIMATION, votes.VOTING_ANIMATION),
    importance.VIEW,
    sweep.VIEW,
)

register_views(VIEWS)
