"""The Bures-Wasserstein metrics against closed forms, pyRiemann and L-BFGS-B."""

import tracemalloc
from itertools import product

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    bures_minimum,
    bures_objective,
    covariance,
    power,
    random_graphs,
    signed_weights,
)
from pyriemann.geometry.distance import pairwise_distance
from pyriemann.geometry.mean import mean_wasserstein
from scipy.linalg import helmert
from sklearn.exceptions import ConvergenceWarning

from graphot import (
    BuresWasserstein,
    EntropicBuresWasserstein,
    ExtrapolationWarning,
    GraphRegressor,
    barycenter,
    distance,
    pairwise_distances,
    squared_errors,
)

K3 = 1 - np.eye(3)
TOPOLOGIES = [
    nx.path_graph(10),
    nx.cycle_graph(10),
    nx.star_graph(9),
    nx.wheel_graph(10),
    nx.complete_graph(10),
]


def stack(graphs):
    return np.stack([graph.adjacency for graph in graphs])


def excess(found, matrices, shares, metric):
    """How far the objective is above L-BFGS-B's, as a share of the total variance."""
    low = metric.background_
    floor = low * (1 - np.eye(matrices.shape[1]))
    covariances, start = covariance(matrices + floor), matrices.mean(axis=0) + floor
    ours, _ = bures_objective(found.adjacency + floor, covariances, shares)
    allowed = matrices.any(axis=0) | (metric.support == "all")
    best = bures_minimum(covariances, shares, start, low, low + allowed * metric.max_weight_)
    return (ours - best) / barycenter(matrices, metric=metric).objective


@pytest.mark.filterwarnings("ignore::graphot.ExtrapolationWarning")
@pytest.mark.parametrize(
    ("x", "least"),
    [
        (1, 0.018359),
        (2.2, 1.649835),
        (3, 1.745205),
        (4.2, 0.396123),
        (4.6, -0.435318),
        (5, -1.387564),
    ],
)
def test_five_topologies(x, least):
    (result,) = (
        GraphRegressor("bures", "global").fit([1, 2, 3, 4, 5], TOPOLOGIES).predict_barycenters([x])
    )
    assert result.converged
    assert result.objective == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("x", [6, 8, 30])
def test_far_extrapolation_is_bounded(x):
    with pytest.warns(ExtrapolationWarning, match="local"):
        (graph,) = GraphRegressor("bures", "global").fit([1, 2, 3, 4, 5], TOPOLOGIES).predict([x])
    assert graph.adjacency.min() == 0 and graph.adjacency.max() == pytest.approx(10)


def test_signed_means_of_triangles():
    with pytest.warns(ExtrapolationWarning):
        assert_allclose(barycenter([K3, K3 / 9], [1.2, -0.2]).graph.adjacency, K3 / 0.36)
    with pytest.warns(ExtrapolationWarning):
        assert_allclose(barycenter([K3, K3 / 9], [2, -1]).graph.adjacency, 10 * K3)
    assert_allclose(
        barycenter([K3, K3], metric=BuresWasserstein(max_weight=0.5)).graph.adjacency, K3 / 2
    )
    with pytest.raises(ValueError, match="No barycenter exists"):
        barycenter([K3, K3 / 9], [2, -1], BuresWasserstein(allow_negative=True))


@pytest.mark.parametrize("metric", ["bures", "entropic_bures"])
def test_disconnected_and_empty_graphs_are_their_own_mean(metric):
    broken = np.zeros((4, 4))
    broken[0, 1] = broken[1, 0] = 3
    for graphs in ([broken], [broken] * 3, [0 * broken] * 2):
        assert_allclose(barycenter(graphs, metric=metric).graph.adjacency, graphs[0], atol=1e-9)


@pytest.mark.filterwarnings("ignore::graphot.LostWeightWarning")
@pytest.mark.parametrize(
    ("name", "support"),
    [
        ("taxi", "all"),
        ("states", "all"),
        *product(["flights52", "flights", "workplace"], ["all", "observed"]),
    ],
)
def test_real_data_reaches_the_minimum(dataset, name, support):
    data = dataset(name)
    X, graphs = data.X, data.graphs
    if name.startswith("flights"):  # the oracle needs hundreds of passes
        X, graphs = X.iloc[::9], graphs.iloc[::9]
    model = GraphRegressor(BuresWasserstein(support=support), "global").fit(X, graphs)
    (found,), (shares,) = model.predict(X.iloc[[22]]), model.weights_.transform(X.iloc[[22]])
    assert abs(excess(found, stack(graphs), shares, model.metric_)) < 1e-6
    assert (model.metric_.background_ > 0) == (name in ("flights", "workplace"))


def test_mice_meet_the_optimality_conditions(dataset):
    mice = dataset("mice")
    model = GraphRegressor(BuresWasserstein(support="all"), "global").fit(mice.X, mice.graphs)
    weights, (shares,) = (
        model.predict(mice.X[:1])[0].adjacency,
        model.weights_.transform(mice.X[:1]),
    )
    _, slopes = bures_objective(weights, covariance(stack(mice.graphs)), shares)
    # What each edge could gain alone, by a Newton step that keeps it non-negative.
    spread = helmert(332).T @ power(covariance(weights), 1.5) @ helmert(332)
    curvature = (np.add.outer(spread.diagonal(), spread.diagonal()) - 2 * spread) ** 2 / 2 + np.eye(
        332
    )
    gains = -slopes * np.maximum(-slopes / curvature, -weights)
    assert model.metric_.background_ == 0 and weights.min() == 0
    assert gains.sum() / 2 < 1e-6 * barycenter(mice.graphs).objective


@pytest.mark.filterwarnings("ignore::graphot.ExtrapolationWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", ["path", "tree", "grid", "sparse", "heavy-tailed", "two-cliques"])
@pytest.mark.filterwarnings("ignore::graphot.LostWeightWarning")
@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_awkward_shapes_reach_the_minimum(shape, seed, pairs):
    support = {
        "path": nx.path_graph(20),
        "tree": nx.random_labeled_tree(20, seed=seed),
        "grid": nx.grid_2d_graph(4, 5),
        "two-cliques": nx.barbell_graph(10, 0),
    }.get(shape, nx.complete_graph(20))
    density, spread = 0.15 if shape == "sparse" else 1, 2.5 if shape == "heavy-tailed" else 0.5
    graphs = random_graphs(seed, 8, 20, density, spread) * nx.to_numpy_array(support)
    shares = signed_weights(seed, 8)
    result = barycenter(graphs, shares, BuresWasserstein(support=pairs))
    assert result.converged and excess(result.graph, graphs, shares, result.metric) < 1e-6


@pytest.mark.parametrize("name", ["taxi", "states", "flights52", "mice"])
def test_unconstrained_mean_agrees_with_pyriemann(dataset, name):
    data = dataset(name)
    model = GraphRegressor(BuresWasserstein(allow_negative=True), "global").fit(data.X, data.graphs)
    (found,), (shares,) = model.predict(data.X[7:8]), model.weights_.transform(data.X[7:8])
    covariances = covariance(stack(data.graphs))
    unit = covariances.max()
    expected = unit * mean_wasserstein(covariances / unit, tol=1e-8, sample_weight=shares)
    assert np.linalg.norm(covariance(found.adjacency) - expected) < 1e-5 * np.linalg.norm(expected)


def test_distances_agree_with_pyriemann():
    graphs = random_graphs(0, 12, 9)
    expected = pairwise_distance(covariance(graphs), metric="wasserstein")
    assert_allclose(pairwise_distances(graphs), expected, rtol=1e-9)


def test_a_weak_link_costs_no_digits():
    path = nx.to_numpy_array(nx.path_graph(6))
    path[2, 3] = path[3, 2] = 1e-12
    assert distance(path, 4 * path, squared=True) == pytest.approx(1.5e12 / 4, rel=1e-9)


@pytest.mark.parametrize("fault", ["single trip", "tiny day"])
def test_one_odd_taxi_day_does_little_harm(dataset, fault):
    taxi = dataset("taxi")
    graphs, odd = stack(taxi.graphs[:130]), stack(taxi.graphs[:100])
    if fault == "tiny day":
        odd[40] *= 1e-4
    else:
        odd[40, 11] = odd[40, :, 11] = 0
        odd[40, 11, 4] = odd[40, 4, 11] = 1
    X = taxi.X[["MTWT", "FS"]]
    clean, dirty = (
        squared_errors(
            graphs[100:],
            GraphRegressor("bures", "global").fit(X[:100], train).predict(X[100:130]),
            "frobenius",
        ).mean()
        for train in (graphs[:100], odd)
    )
    assert dirty < 1.7 * clean


def test_all_airports_keep_their_total_weight(dataset):
    graphs = dataset("flights").graphs
    assert barycenter(graphs).graph.adjacency.sum() == pytest.approx(
        stack(graphs).sum() / 364, rel=0.02
    )


def test_entropic_mean_solves_equation_2():
    graphs, shares = random_graphs(1, 6, 7), signed_weights(1, 6)
    result = barycenter(graphs, shares, EntropicBuresWasserstein(0.1, False, allow_negative=True))
    mean, epsilon = covariance(result.graph.adjacency), result.metric.epsilon_
    half = power(mean, 0.5)
    roots = power(np.eye(6) + 16 / epsilon**2 * half @ covariance(graphs) @ half, 0.5) - np.eye(6)
    assert epsilon == pytest.approx(0.1 * np.trace(covariance(graphs).mean(axis=0)) / 6)
    assert_allclose(epsilon / 4 * np.tensordot(shares, roots, 1), mean, atol=1e-7)


@pytest.mark.filterwarnings("ignore::graphot.ExtrapolationWarning")
@pytest.mark.parametrize("debiased", [True, False])
@pytest.mark.parametrize("epsilon", [1e-5, 0.1, 3])
def test_no_nearby_graph_beats_the_entropic_mean(epsilon, debiased):
    graphs, shares = random_graphs(2, 6, 7, density=0.6), signed_weights(2, 6)
    result = barycenter(graphs, shares, EntropicBuresWasserstein(epsilon, debiased, support="all"))
    nudges = random_graphs(3, 40, 7, 0.2) - random_graphs(4, 40, 7, 0.2)
    nearby = np.clip(result.graph.adjacency + 1e-3 * nudges, 0, result.metric.max_weight_)
    objectives = pairwise_distances(nearby, graphs, result.metric, squared=True) @ shares
    assert result.converged and objectives.min() >= result.objective - 1e-10


def test_entropic_cost_of_one_edge_matches_a_direct_minimum():
    # Two nodes give variances 1/2 and 1/8. A Gaussian plan has one free number, its correlation.
    metric = EntropicBuresWasserstein(0.5, debiased=False).fit([1 - np.eye(2), 4 - 4 * np.eye(2)])
    rho = np.linspace(0, 0.9999, 100_000)
    costs = 1 / 2 + 1 / 8 - 2 * rho / 4 - metric.epsilon_ / 2 * np.log(1 - rho**2)
    assert metric.distance(1 - np.eye(2), 4 - 4 * np.eye(2), squared=True) == pytest.approx(
        costs.min()
    )


def test_stopping_short_is_reported():
    with pytest.warns(ConvergenceWarning):
        result = barycenter(TOPOLOGIES, metric=BuresWasserstein(max_iter=1))
    assert not result.converged and result.n_iter == 1 and result.graph.adjacency.min() >= 0


def test_a_fitted_background_stays_until_a_setting_changes():
    sparse = random_graphs(0, 5, 6, density=0.2)
    metric = BuresWasserstein().fit(sparse)
    assert barycenter(sparse[:2], metric=metric).metric.background_ == metric.background_ > 0
    assert barycenter(sparse, metric=metric.set_params(background=7)).metric.background_ == 7
    with pytest.raises(ValueError, match=r"A\[0\] is disconnected.*BuresWasserstein\(\).fit"):
        pairwise_distances(sparse)


def test_memory_stays_near_the_input():
    graphs, X = random_graphs(0, 150, 60), np.arange(150)
    GraphRegressor("bures", "global").fit(X[:5], graphs[:5]).predict([1])
    tracemalloc.start()
    GraphRegressor("bures", "global").fit(X, graphs).predict([1, 2])
    pairwise_distances(graphs[:40], graphs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * graphs.nbytes


@pytest.mark.parametrize("spread", [0.03, 0.15, 0.6])
@pytest.mark.parametrize("loose", [1e-7, BuresWasserstein().tol])
def test_a_sample_of_the_graphs_keeps_the_promised_accuracy(spread, loose):
    rng = np.random.default_rng(1)
    X, graphs = rng.normal(size=(1500, 2)), random_graphs(1, 1500, 12, spread=spread)
    graphs *= np.exp(0.3 * X[:, :1, None] * (1 + np.eye(12)[0]) * (1 + np.eye(12)[0])[:, None] / 2)
    graphs[::300] *= random_graphs(2, 5, 12, spread=1)  # a few far from the rest
    quick, exact = (
        GraphRegressor(BuresWasserstein(tol=tol), "global").fit(X, graphs) for tol in (loose, 1e-13)
    )
    found, best = (
        [each.objective for each in m.predict_barycenters(X[:6])] for m in (quick, exact)
    )
    assert np.max(np.subtract(found, best)) < 1e-6 * BuresWasserstein().barycenter(graphs).objective
