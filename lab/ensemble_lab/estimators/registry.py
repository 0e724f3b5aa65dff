"""The registry of base learners, keyed by name."""

from ensemble_lab.estimators.base import Learner
from ensemble_lab.estimators.linear import LinearLearner, PolynomialLearner
from ensemble_lab.estimators.neighbors import NeighborsLearner
from ensemble_lab.estimators.svm import SvmLearner
from ensemble_lab.estimators.tree.learner import TreeLearner
from ensemble_lab.utils.registry import Registry

LEARNERS = Registry[type[Learner]](
    TreeLearner, LinearLearner, PolynomialLearner, NeighborsLearner, SvmLearner
)
