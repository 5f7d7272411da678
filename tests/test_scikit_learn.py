"""scikit-learn's own checks of an estimator."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

import graphot
from graphot import GraphRegressor, chem
from graphot.inference import ConformalRegressor

ESTIMATORS = [
    graphot.Frobenius(),
    graphot.Power(),
    graphot.BuresWasserstein(),
    graphot.EntropicBuresWasserstein(),
    graphot.FGW(),
    graphot.WeisfeilerLehman(),
    graphot.EnvironmentTransport(),
    graphot.SubtreeCounts(),
    graphot.Embedded(len),
    chem.Fingerprint(),
    graphot.GlobalWeights(),
    graphot.LearnedWeights(),
    graphot.LocalWeights(),
    graphot.ForestWeights(),
    graphot.KernelRidgeWeights(),
    graphot.CentredKernel(graphot.tanimoto_kernel),
    GraphRegressor(),
    graphot.GraphPCA(),
    graphot.GraphKMeans(),
    graphot.NeuralGraphRegressor(),
    ConformalRegressor(GraphRegressor()),
    chem.MetaboliteIdentifier(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "do_not_raise_errors_in_init_or_set_params",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
    ],
)
def test_checks_that_need_no_data(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


class OneEdge(GraphRegressor):
    """The other checks fit numbers, so each number becomes the weight of an edge."""

    def fit(self, X, y):
        return super().fit(X, [(1e3 + each) * (1 - np.eye(2)) for each in np.asarray(y, float)])

    def predict(self, X):
        return np.array([graph.adjacency[0, 1] - 1e3 for graph in super().predict(X)])

    def score(self, X, y):
        return 1 - np.mean((self.predict(X) - y) ** 2) / np.var(y)


DO_NOT_APPLY = {
    "check_supervised_y_2d": "the targets are graphs",
    "check_supervised_y_no_nan": "the targets are graphs",
    "check_requires_y_none": "the targets are graphs",
    "check_fit1d": "a flat sequence is one covariate",
    "check_dtype_object": "a column of objects is a category",
    "check_complex_data": "refused, in words that name the column",
    "check_estimators_empty_data_messages": "refused, in words that name the likely cause",
    "check_n_features_in_after_fitting": "refused, in words that name the columns",
}


@estimator_checks.parametrize_with_checks(
    [
        OneEdge("frobenius", rule)
        for rule in ("learned", "global", "local", "kernel_ridge", "forest")
    ],
    expected_failed_checks=lambda _: DO_NOT_APPLY,
)
def test_checks_with_data(estimator, check):
    check(estimator)
