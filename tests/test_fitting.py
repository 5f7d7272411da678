"""Tuning that cannot fool itself, and the default model."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from oracles import random_graphs
from scipy.spatial.distance import cdist
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from graphot import (
    FGW,
    Edges,
    ForestWeights,
    Graph,
    GraphRegressor,
    GraphScorer,
    KernelRidgeWeights,
    LearnedWeights,
    UnseenLevelWarning,
    chem,
    squared_errors,
)
from graphot.solvers.scaling import LandmarkScaling
from graphot.weights.ridge import _left_out_errors

TUNED = ["learned", "local", "kernel_ridge", "forest"]


def graphs_of(values, size=6):
    """One undirected graph for each row of edge weights."""
    matrices = np.zeros((len(values), size, size))
    matrices[:, *np.triu_indices(size, 1)] = 20 + values
    return matrices + matrices.mT


def distances_of(y):
    return lambda rows, columns: cdist(y[rows], y[columns], "sqeuclidean")


def test_learned_weights_are_those_of_a_gaussian_process():
    rng = np.random.default_rng(0)
    X, queries = rng.uniform(size=(60, 2)), rng.uniform(size=(5, 2))
    y = np.sin(6 * X[:, :1]) + 0.2 * rng.normal(size=(60, 3))
    rule = LearnedWeights().fit(X, distances_of(y))
    (a, b, c, _), scales = rule.kernel_
    points, at = rule.points_, rule.inputs_(queries)
    smooth = a * kernels.Matern(3**0.5 / scales[0], nu=1.5)
    kernel = smooth + b * kernels.Matern(1 / scales[1], nu=0.5) + 1e7
    line = c * scales[2] ** 2
    K, k = kernel(points) + points * line @ points.T, kernel(at, points) + at * line @ points.T
    assert_allclose(rule.transform(queries), k @ np.linalg.inv(K + np.eye(60)), atol=1e-5)
    theirs = GaussianProcessRegressor(kernels.RBF() + kernels.WhiteKernel()).fit(X, y)
    errors = [
        ((p - np.sin(6 * queries[:, :1])) ** 2).mean()
        for p in (rule.transform(queries) @ y, theirs.predict(queries))
    ]
    assert errors[0] < errors[1]


def test_ridge_errors_are_those_of_refitting_without_each_block():
    rng = np.random.default_rng(0)
    X, y, blocks = rng.normal(size=(25, 2)), rng.normal(size=(25, 2)), rng.integers(0, 9, 25)
    scaling, gram = LandmarkScaling(distances_of(y), 25), rbf_kernel(X)
    points = scaling.points
    peer = TransformedTargetRegressor(
        KernelRidge(0.3, kernel="rbf"), transformer=StandardScaler(with_std=False)
    )
    held = cross_val_predict(peer, X, points, groups=blocks, cv=LeaveOneGroupOut())
    found = _left_out_errors(gram, scaling, blocks, np.array([0.3]))[0]
    assert_allclose(found, ((held - points) ** 2).sum(axis=1))


@pytest.mark.parametrize("weights", TUNED)
@pytest.mark.parametrize("named", [False, True])
def test_repeated_scans_do_not_fool_the_tuning(weights, named):
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        age, subject = rng.uniform(20, 70, 230), np.repeat(np.arange(230), 2)
        own = 0.03 * age[:, None] + rng.normal(size=(230, 15))
        graphs = graphs_of(own[subject] + 0.02 * rng.normal(size=(460, 15)))
        X = age[subject] + named * 0.01 * rng.normal(size=460)
        model = GraphRegressor(weights=weights).fit(
            X[:60], graphs[:60], subject[:60] if named else None
        )
        scores.append(model.score(X[60:], graphs[60:]))
    assert np.mean(scores) > 0.03  # the true line scores 0.16


@pytest.mark.parametrize("weights", TUNED)
def test_one_wild_covariate_does_no_harm(weights):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 6, (300, 2))
    graphs = graphs_of(2 * np.sin(X[:, :1]) + 0.4 * rng.normal(size=(300, 15)))
    X[0, 0] = X[-1, 0] = 9999
    model = GraphRegressor(weights=weights).fit(X[:150], graphs[:150])
    assert model.score(X[150:-1], graphs[150:-1]) > 0.85
    clean = GraphRegressor(weights=weights).fit(X[1:150], graphs[1:150])
    for each in (model, clean):
        assert np.abs(each.predict(X[-1:])[0].adjacency[0, 1:] - 20).max() < 12


@pytest.mark.parametrize(("count", "width"), [(12, 12), (30, 25), (60, 60), (110, 110)])
@pytest.mark.parametrize("rank", [1, 15])
def test_noise_covariates_leave_the_mean_graph(count, width, rank):
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(count + 100, width))
        graphs = graphs_of(rng.normal(size=(count + 100, rank)))
        predicted = GraphRegressor().fit(X[:count], graphs[:count]).predict(X[count:])
        ours, mean = (
            squared_errors(graphs[count:], each, "edges").sum()
            for each in (predicted, [graphs[:count].mean(axis=0)] * 100)
        )
        ratios.append(ours / mean)
    assert np.mean(ratios) < 1.03


def test_the_forest_grows_its_leaves_with_the_noise():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(size=(200, 1)), rng.normal(size=(200, 5))
    sharp, noisy = (
        ForestWeights().fit(x, distances_of(np.sin(20 * x) * s + noise)) for s in (30, 0)
    )
    assert sharp.min_samples_leaf_ <= 2 and noisy.min_samples_leaf_ >= 16


@pytest.mark.parametrize("weights", ["learned", "forest"])
def test_missing_values_of_every_kind(weights):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "site": rng.choice(["a", "b"], 200)})
    X = X.assign(day=pd.date_range("2020", periods=200), wait=pd.to_timedelta(X.x, "D"), none=None)
    gaps = rng.random(X.shape) < 0.1
    signal = X.x + 2 * (X.site == "a") + 3 * gaps[:, 0]
    graphs = graphs_of(signal.to_numpy()[:, None] + 0.1 * rng.normal(size=(200, 15)))
    X = X.mask(gaps).fillna({"site": " "})
    assert (
        GraphRegressor(weights=weights).fit(X[::2], graphs[::2]).score(X[1::2], graphs[1::2]) > 0.7
    )
    with pytest.raises(ValueError, match=r"column 'x' has missing.*learned or forest"):
        GraphRegressor(weights="global").fit(X, graphs)


@pytest.mark.parametrize("weights", [*TUNED, "global"])
def test_an_unseen_level_is_the_average(weights):
    site = pd.DataFrame({"site": np.repeat(list("abc"), 10)})
    graphs = graphs_of(
        np.repeat([[0.0], [4], [8]], 10, axis=0) + np.random.default_rng(0).normal(0, 0.1, (30, 15))
    )
    model = GraphRegressor(weights=weights)
    with pytest.warns(UnseenLevelWarning, match="'site' has 'd'"):
        (graph,) = model.fit(site, graphs).predict(pd.DataFrame({"site": ["d"]}))
    assert abs(graph.adjacency[0, 1] - 24) < (4.2 if weights == "forest" else 0.5)
    with pytest.warns(UnseenLevelWarning):
        scores = cross_val_score(
            model, site, graphs, groups=site.site, cv=GroupKFold(3), scoring=GraphScorer()
        )
    assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("step", "count", "cycle", "zone"),
    [
        ("h", 24 * 9, "hour", "America/New_York"),
        ("D", 90, "day_of_week", None),
        ("MS", 60, "month", None),
    ],
)
def test_a_date_column_forecasts(step, count, cycle, zone):
    times = pd.date_range("2021-03-08", periods=count, freq=step, tz=zone)
    phase = getattr(times, cycle).to_numpy()
    truth = 3 * np.sin(2 * np.pi * phase / len(set(phase))) + 4 * np.arange(count) / count
    graphs = graphs_of(truth[:, None] + 0.2 * np.random.default_rng(0).normal(size=(count, 15)))
    X, past = pd.DataFrame({"time": times}), count * 4 // 5
    assert GraphRegressor().fit(X[:past], graphs[:past]).score(X[past:], graphs[past:]) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_tuned_kernel_ridge_stays_level_past_the_data(seed):
    walk = np.random.default_rng(seed).normal(0, 0.02, (80, 15)).cumsum(axis=0).cumsum(axis=0)
    model = GraphRegressor("edges", "kernel_ridge").fit(np.arange(80), graphs := graphs_of(walk))
    for graph in model.predict([85, 100, 1000]):
        assert np.abs(graph.adjacency - graphs[-1]).max() < 0.1 * np.abs(walk).max()


def test_neighbours_stand_in_for_a_large_training_set():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(700, 3))
    graphs = graphs_of(np.sin(5 * X[:, :1]) + X[:, 1:2] + 0.3 * rng.normal(size=(700, 15)))
    exact, near = (
        GraphRegressor(weights=LearnedWeights(max_tuning=200, **options))
        .fit(X[:600], graphs[:600])
        .score(X[600:], graphs[600:])
        for options in ({}, {"max_exact": 0, "n_neighbors": 100})
    )
    assert near > exact - 0.01 > 0.8


def test_what_auto_chooses():
    def chosen(graphs, X=(0, 1)):
        model = GraphRegressor().fit(np.array(X), graphs)
        return type(model.metric_), type(model.weights_)

    three, four = 1 - np.eye(3), 1 - np.eye(4)
    assert chosen([three, 2 * three]) == (Edges, LearnedWeights)
    assert chosen([three, four], np.eye(2, 101)) == (FGW, KernelRidgeWeights)
    assert chosen([Graph(three, list("CCO")), Graph(three, list("CCN"))])[0] is FGW
    assert chosen([Graph(three, list("CCO")), Graph(2 * three, list("CCO"))])[0] is Edges
    assert chosen([chem.from_smiles("CCCC"), chem.from_smiles("CC(C)C")])[0] is FGW
    with pytest.raises(ValueError, match="add the missing nodes"):
        chosen([Graph(three, nodes="abc"), Graph(three, nodes="abd")])


def test_the_default_scorer_takes_disconnected_graphs(dataset):
    flights = dataset("flights")
    scores = cross_val_score(
        GraphRegressor(), flights.X[:90], flights.graphs[:90], scoring=GraphScorer(), cv=3
    )
    assert (scores < 0).all()


def test_blocks_are_routed_through_a_pipeline():
    X, graphs, blocks = (
        np.random.default_rng(0).normal(size=(24, 2)),
        random_graphs(0, 24, 4),
        np.arange(24) // 3,
    )
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), GraphRegressor().set_fit_request(blocks=True))
        params = {"blocks": blocks}
        assert np.isfinite(
            cross_val_score(pipeline, X, graphs, params=params, error_score="raise")
        ).all()
        assert (pipeline.fit(X, graphs, **params)[-1].blocks_ == blocks).all()


def test_sample_weights_count_like_copies():
    x, graphs = np.arange(4.0), random_graphs(0, 4, 3)
    model, rows = GraphRegressor("edges", "global").fit(x, graphs), [0, 0, 1, 2, 3]
    assert model.score(x, graphs, [2, 1, 1, 1]) == pytest.approx(model.score(x[rows], graphs[rows]))


@pytest.mark.parametrize(
    ("blocks", "message"),
    [([0, 1], "2 rows"), ([0, None, 1], "missing"), (0, "whole number"), (["a", "A", "b"], "case")],
)
def test_bad_blocks_are_named(blocks, message):
    with pytest.raises(ValueError, match=f"blocks.*{message}"):
        GraphRegressor().fit([0, 1, 2], random_graphs(0, 3, 3), blocks)


def test_trade_a_year_ahead(dataset):
    trade = dataset("trade")
    past = trade.X.year <= 2002
    (graph,) = GraphRegressor().fit(trade.X[past], trade.graphs[past]).predict(trade.X.loc[[2003]])
    true = trade.graphs[2003].to_pandas().loc["MEX", "USA"]
    assert graph.to_pandas().loc["MEX", "USA"] == pytest.approx(true, rel=0.15)
