"""Weighting rules, and GraphRegressor as a scikit-learn estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import bures_objective, covariance, random_graphs
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from graphot import (
    BuresWasserstein,
    GlobalWeights,
    Graph,
    GraphRegressor,
    GraphScorer,
    LocalWeights,
    barycenter,
)

RULES = ["learned", "global", "local", "kernel_ridge", "forest"]
METRICS = ["frobenius", "power", "bures", "entropic_bures"]
seeds = st.integers(0, 10_000)


def problem(count=40, n_nodes=5, density=1.0):
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=count)
    X = pd.DataFrame({"heat": rng.random(count), "site": rng.choice(["a", "b"], count)}, days)
    sizes = (1 + 3 * X.heat + (X.site == "a")).to_numpy()[:, None, None]
    graphs = sizes * random_graphs(1, count, n_nodes, density, spread=0.1)
    return X, pd.Series([Graph(weights) for weights in graphs], days)


@given(seeds)
def test_global_weights_are_least_squares(seed):
    rng = np.random.default_rng(seed)
    X, queries, y = rng.normal(size=(20, 3)), rng.normal(size=(5, 3)), rng.normal(size=20)

    def awkward(X):
        return np.column_stack([X * [1e-9, 1, 1e9], X[:, 0] - X[:, 1], np.full(len(X), 0.1)])

    weights = GlobalWeights().fit(awkward(X)).transform(awkward(queries))
    assert_allclose(weights @ y, LinearRegression().fit(X, y).predict(queries), atol=1e-9)


@given(seeds)
def test_local_weights_are_weighted_least_squares(seed):
    rng = np.random.default_rng(seed)
    X, query, y = (
        rng.normal(size=(80, 2)) * [1, 50],
        rng.uniform(-1, 1, (1, 2)),
        rng.normal(size=80),
    )
    closeness = np.exp(-(((X - query) / X.std(axis=0) / 0.6) ** 2).sum(axis=1) / 2)
    expected = LinearRegression().fit(X, y, closeness).predict(query)
    assert_allclose(LocalWeights(0.6).fit(X).transform(query) @ y, expected, atol=1e-9)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "tricube", "uniform"])
@given(seeds, st.integers(1, 12), st.integers(1, 6), st.sampled_from([1e-3, 0.3, "auto"]))
def test_local_weights_stay_tame_with_few_neighbours(kernel, seed, count, width, bandwidth):
    rng = np.random.default_rng(seed)
    X, queries = rng.integers(0, 3, (count, width)), rng.uniform(-1, 3, (4, width))
    weights = LocalWeights(bandwidth, kernel).fit(X).transform(queries)
    line = GlobalWeights().fit(X).transform(queries)
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(weights @ X, line @ X, atol=1e-3)
    assert ((weights**2).sum(axis=1) <= 2 * np.maximum(1, (line**2).sum(axis=1)) + 1e-9).all()


def test_tuned_local_weights_follow_a_wave():
    x = np.linspace(0, 10, 120)
    graphs = (2 + np.sin(2 * x))[:, None, None] * random_graphs(0, 120, 6, spread=0.1)
    local, line = (GraphRegressor("bures", w).fit(x[::2], graphs[::2]) for w in ("local", "global"))
    assert local.score(x[1::2], graphs[1::2]) > 0.9 and line.score(x[1::2], graphs[1::2]) < 0.1


@pytest.mark.parametrize("weights", RULES)
@pytest.mark.parametrize("metric", METRICS)
def test_estimator_contract(metric, weights):
    X, graphs = problem()
    model = GraphRegressor(metric, weights)
    with pytest.raises(NotFittedError):
        model.predict(X)
    predicted = model.fit(X, graphs).predict(X[:6])
    assert is_regressor(model) and list(model.feature_names_in_) == ["heat", "site"]
    assert model.score(X, graphs) > 0.7
    assert pickle.loads(pickle.dumps(model)).predict(X[:6]) == predicted
    assert clone(model).set_params(n_jobs=2).fit(X, graphs).predict(X)[:6] == predicted
    assert model.predict(X.iloc[[3], ::-1]) == predicted[3:4]
    assert [result.graph for result in model.predict_barycenters(X[:6])] == predicted
    direct = barycenter(graphs, model.weights_.transform(X[:1])[0], model.metric_)
    assert_allclose(direct.graph.adjacency, predicted[0].adjacency, atol=1e-9)


@pytest.mark.parametrize("weights", RULES)
def test_the_unit_and_type_of_a_column_do_not_matter(weights):
    X, graphs = problem()
    plain = np.column_stack([X.heat, X.site == "a", np.arange(40)])
    if weights == "forest":  # its random splits depend on the number of columns
        X = X.assign(site=X.site == "a")
    dressed = X.assign(heat=(1e6 * X.heat + 32).astype(str), day=X.index.strftime("%Y-%m-%d"))
    first, second = (
        GraphRegressor("frobenius", weights).fit(x, graphs).predict(x[:5]) for x in (plain, dressed)
    )
    assert_allclose([g.adjacency for g in first], [g.adjacency for g in second], atol=1e-7)


@pytest.mark.parametrize("weights", RULES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("count", "width", "n_nodes"), [(1, 1, 4), (3, 8, 4), (6, 1, 1)])
def test_tiny_problems(metric, weights, count, width, n_nodes):
    X, graphs = (
        np.random.default_rng(0).normal(size=(count, width)),
        random_graphs(0, count, n_nodes),
    )
    predicted = GraphRegressor(metric, weights).fit(X, graphs).predict(X)
    assert [graph.n_nodes for graph in predicted] == [n_nodes] * count
    if count == 1 or (weights in ("global", "local") and count <= width):
        assert_allclose([graph.adjacency for graph in predicted], graphs, atol=1e-6)


def test_frobenius_score_is_the_usual_r2():
    X, graphs = problem()
    model = GraphRegressor("frobenius", "global").fit(X[:30], graphs[:30])
    true, predicted = (
        [g.laplacian.ravel() for g in gs] for gs in (graphs[30:], model.predict(X[30:]))
    )
    expected = r2_score(true, predicted, multioutput="variance_weighted")
    assert model.score(X[30:], graphs[30:]) == pytest.approx(expected)


def test_score_copes_with_disconnected_true_graphs():
    (X, graphs), (_, sparse) = problem(), problem(density=0.3)
    model = GraphRegressor("bures", "global").fit(X, graphs)
    assert -np.inf < model.score(X, sparse) < 0 and model.metric_.background_ == 0


def test_model_selection():
    X, graphs = problem(density=0.4)
    scorer = GraphScorer(BuresWasserstein().fit(graphs))
    pipeline = make_pipeline(StandardScaler(), GraphRegressor("bures", "global"))
    for inputs in (X[["heat"]], X[["heat"]].reset_index(drop=True)):
        scores = cross_validate(pipeline, inputs, graphs, scoring=scorer, error_score="raise")
        for score, (train, test) in zip(scores["test_score"], KFold().split(X), strict=True):
            # Weights of a straight line, and the distance from eigendecompositions.
            heat = X[["heat"]].to_numpy()
            weights = LinearRegression().fit(heat[train], np.eye(32)).predict(heat[test])
            means = [barycenter(graphs.iloc[train], w).graph for w in weights]
            floor, errors = scorer.metric.background_ * (1 - np.eye(5)), []
            for mean, true in zip(means, graphs.iloc[test], strict=True):
                theirs = covariance(true.adjacency + floor)[None]
                errors.append(bures_objective(mean.adjacency + floor, theirs, np.ones(1))[0])
            assert score == pytest.approx(-np.mean(errors), rel=1e-5)
    model = GraphRegressor(BuresWasserstein(), LocalWeights())
    grid = {"weights__bandwidth": [0.5, 2], "metric__background": [2.0, "auto"]}
    search = GridSearchCV(model, grid, scoring=scorer, cv=2, error_score="raise").fit(X, graphs)
    assert len(set(search.cv_results_["mean_test_score"])) == 4


def test_mislabelled_rows_are_refused():
    X, graphs = problem()
    with pytest.raises(ValueError, match=r"graphs\.loc\[X\.index\]"):
        GraphRegressor("bures", "global").fit(X[::-1], graphs)
    with pytest.raises(ValueError, match="different indexes"):
        GraphRegressor("bures", "global").fit(
            X.reset_index(drop=True)[::-1], graphs.reset_index(drop=True)
        )


def test_import_is_light():
    code = "import graphot, sys; print({'torch', 'ot', 'matplotlib', 'rdkit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
