"""Every metric on every kind of graph: a right answer, or a refusal that says what to use."""

import subprocess
import sys
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    bures_minimum,
    bures_objective,
    covariance,
    laplacian,
    power,
    random_graphs,
    signed_weights,
)
from own import LogCounts
from pyriemann.geometry.distance import pairwise_distance
from pyriemann.geometry.mean import mean_logeuclid, mean_wasserstein
from scipy.optimize import nnls
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LinearRegression

import graphot
from graphot import (
    BuresWasserstein,
    Frobenius,
    Graph,
    GraphRegressor,
    LostWeightWarning,
    Power,
    barycenter,
    chem,
    distance,
    graphs_from_signals,
    pairwise_distances,
)
from graphot.inference import edge_effects

pytestmark = pytest.mark.filterwarnings("ignore::graphot.ExtrapolationWarning")
light = pytest.mark.filterwarnings("ignore::graphot.LostWeightWarning")
seeds = st.integers(0, 10_000)
LAPLACIAN = ["frobenius", "power", "bures", "entropic_bures"]
COVARIANCE = ["covariance_bures", "log_euclidean"]
MATCHING = [
    "fgw",
    graphot.SubtreeCounts(),
    graphot.WeisfeilerLehman(),
    graphot.EnvironmentTransport(),
]
TAKEN_BY = {
    "undirected": ["edges", *LAPLACIAN, *MATCHING],
    "loops": ["edges", *LAPLACIAN, *MATCHING],
    "directed": ["edges", *LAPLACIAN, *MATCHING],
    "bipartite": ["edges", *LAPLACIAN, *MATCHING],
    "signed": ["edges", "frobenius", *MATCHING],
    "correlation": ["edges", "frobenius", *COVARIANCE, *MATCHING],
    "edge labels": MATCHING,
    "molecules": MATCHING,
}


def covariances(seed, count, n, unit_diagonal=False):
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(count, 3 * n, n)) @ (np.eye(n) + 0.5 * rng.normal(size=(n, n)))
    return np.array([(np.corrcoef if unit_diagonal else np.cov)(each.T) for each in signals])


def collection(kind, seed=0, count=5, n=6):
    rng, plain = np.random.default_rng(seed), random_graphs(seed, count, n)
    sparse = rng.lognormal(0, 0.5, (count, n, n)) * (rng.random((n, n)) < 0.7)
    return {
        "undirected": lambda: list(map(Graph, plain * (random_graphs(seed + 1, 1, n, 0.7) > 0))),
        "loops": lambda: list(map(Graph, plain + rng.random((count, n, 1)) * np.eye(n))),
        "directed": lambda: [Graph(each, directed=True) for each in sparse],
        "bipartite": lambda: [Graph.from_biadjacency(each[:4]) for each in sparse],
        "signed": lambda: list(map(Graph, plain - random_graphs(seed + 1, count, n))),
        "correlation": lambda: list(map(Graph, covariances(seed, count, n, True))),
        "edge labels": lambda: [Graph(each, edge_labels=each > 1) for each in plain],
        "molecules": lambda: [chem.from_smiles(f"C{atom}CC") for atom in "CNOSP"],
    }[kind]()


def undirected(graph):
    A, zeros = graph.adjacency, np.zeros_like(graph.adjacency)
    return np.block([[zeros, A], [A.T, zeros]]) if graph.directed else A - np.diag(A.diagonal())


@light
@pytest.mark.parametrize("metric", ["edges", *LAPLACIAN, *COVARIANCE, *MATCHING], ids=str)
@pytest.mark.parametrize("kind", TAKEN_BY)
def test_every_metric_takes_a_kind_or_names_one_that_does(kind, metric):
    graphs = collection(kind)
    if metric not in TAKEN_BY[kind]:
        with pytest.raises(ValueError, match=r"graphs\[\d\].*(Edges|fgw)"):
            GraphRegressor(metric, "global").fit(np.eye(5), graphs)
        return
    model = GraphRegressor(metric, "global").fit(np.eye(5), graphs)
    assert [order[0] for order in model.rank(np.eye(5), graphs)] == list(range(5))
    if metric in MATCHING[2:]:
        return
    for found, true in zip(model.predict(np.eye(5)), graphs, strict=True):
        assert found.directed == true.directed
        if metric in MATCHING:
            assert distance(found, true, metric) < 1e-6 or metric != "fgw"
        else:
            assert found.nodes == true.nodes and found.bipartite == true.bipartite
            view = undirected if metric in LAPLACIAN else lambda graph: graph.adjacency
            assert_allclose(view(found), view(true), atol=1e-5)


@pytest.mark.parametrize("kind", ["undirected", "loops", "directed", "bipartite", "signed"])
@given(seeds)
def test_edges_is_least_squares_on_each_edge(kind, seed):
    graphs, X = collection(kind, seed, 12), np.random.default_rng(seed).normal(size=(15, 2))
    stack = np.array([graph.adjacency for graph in graphs])
    vectors = (stack if kind == "directed" else np.triu(stack)).reshape(12, -1)
    expected = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    assert_allclose(pairwise_distances(graphs, metric="edges"), expected)
    line = LinearRegression().fit(X[:12], stack.reshape(12, -1)).predict(3 * X)
    found = (model := GraphRegressor("edges", "global").fit(X[:12], graphs)).predict(3 * X)
    line = line if kind == "signed" else line.clip(0)
    assert_allclose([graph.adjacency.ravel() for graph in found], line, atol=1e-12)
    assert model.predict(3 * X[9:10]) == found[9:10]


def test_edges_compiles_nothing():
    code = """
import gc, numba, numpy as np, graphot
graphs = np.random.default_rng(0).random((20, 4, 4))
model = graphot.GraphRegressor("edges", "global").fit(range(20), graphs)
model.score(range(20), graphs), graphot.pairwise_distances(graphs, metric="edges")
kind = numba.core.registry.CPUDispatcher
kernels = [each for each in gc.get_objects() if issubclass(type(each), kind)]
print(len(kernels) > 20, [each.__name__ for each in kernels if each.signatures])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True []"


def allowed_pairs(graphs, support):
    observed = sum(map(undirected, graphs)) > 0
    rows = graphs[0].n_nodes if graphs[0].directed else 4 if graphs[0].bipartite else 0
    side = np.arange(len(observed)) < rows
    return (
        observed
        if support == "observed"
        else side[:, None] != side
        if rows
        else ~np.eye(len(side), dtype=bool)
    )


@light
@pytest.mark.parametrize("support", ["observed", "all"])
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("seed", range(4))
def test_constrained_means_match_slow_solvers(kind, support, seed):
    graphs, shares = (
        collection(kind, seed),
        signed_weights(seed, 5) + np.array([1, 0, 0, 0, -1]) / 3,
    )
    stack, allowed = np.array(list(map(undirected, graphs))), allowed_pairs(graphs, support)
    a, b = np.nonzero(np.triu(allowed))
    dipoles = np.eye(len(allowed))[a] - np.eye(len(allowed))[b]
    design = np.einsum("ea,eb->abe", dipoles, dipoles).reshape(allowed.size, -1)
    for metric, p in [(Frobenius(support=support), 1), (Power(2, support=support), 2)]:
        values, vectors = np.linalg.eigh(np.tensordot(shares, power(laplacian(stack), p), 1))
        target = (
            vectors * (values if p == 1 else np.where(values > 1e-9, values, 0) ** 0.5)
        ) @ vectors.T
        found = undirected(barycenter(graphs, shares, metric).graph)
        assert_allclose(found[a, b], nnls(design, target.ravel())[0], atol=1e-7)
        assert not found[~allowed].any()
    result = barycenter(graphs, shares, BuresWasserstein(support=support))
    low, found = result.metric.background_, undirected(result.graph)
    floor, high = low * (1 - np.eye(len(allowed))), low + allowed * result.metric.max_weight_
    best = bures_minimum(covariance(stack + floor), shares, stack.mean(axis=0) + floor, low, high)
    ours, _ = bures_objective(found + floor, covariance(stack + floor), shares)
    assert (
        result.converged and not found[~allowed].any() and ours == pytest.approx(result.objective)
    )
    assert abs(ours - best) < 1e-6 * barycenter(graphs, metric=result.metric).objective


@light
@pytest.mark.parametrize("metric", LAPLACIAN)
@pytest.mark.parametrize("name", ["flights52", "trade", "pollinators"])
def test_a_mean_of_real_networks_has_no_new_edge(dataset, name, metric):
    graphs = dataset(name).graphs.iloc[:21]
    result = barycenter(graphs, metric=metric)
    assert result.converged and result.graph.adjacency.any()
    assert not result.graph.adjacency[sum(g.adjacency for g in graphs) == 0].any()


def test_lost_weight_is_reported():
    halves = [nx.to_numpy_array(nx.path_graph(4)) * weight for weight in (1, 100)]
    kept = ((1 + 100**-0.5) / 2) ** -2 / 50.5  # graphs of one shape average their w ** -0.5
    with pytest.warns(LostWeightWarning, match=f"as little as {kept:.0%}.*Edges"):
        barycenter(halves, metric=BuresWasserstein(background=0))
    with pytest.warns(LostWeightWarning, match="Loops hold 93% of the weight of a.*Edges"):
        assert distance(halves[0] + 10 * np.eye(4), halves[0], "frobenius") == 0


@pytest.mark.parametrize("metric", ["edges", *LAPLACIAN, LogCounts()], ids=str)
def test_a_mixture_of_kinds_is_refused_but_bare_arrays_are_read_together(metric):
    (both, *_), (one_way, *_) = collection("undirected"), collection("directed")
    with pytest.raises(ValueError, match=r"graphs\[1\] is directed, but graphs\[0\] is undirected"):
        barycenter([both, one_way], metric=metric)
    arrays = [both.adjacency, np.triu(both.adjacency), one_way.adjacency]
    expected = barycenter(
        [Graph(each, directed=True) for each in arrays], [2, 0.1, 2], metric
    ).graph
    assert barycenter(arrays, [2, 0.1, 2], metric).graph == expected and expected.directed


def test_fgw_keeps_rows_with_rows():
    table = np.array([[1, 1, 1], [0, 0, 1], [0, 0, 0]])
    a, b, c = (Graph.from_biadjacency(t) for t in (table, table[::-1, ::-1], table.T))
    assert distance(a, b, "fgw") == 0 < distance(a, c, "fgw")


@pytest.mark.parametrize("kind", ["directed", "bipartite", "signed"])
def test_edge_effects_name_the_right_edge(kind):
    graphs, x = collection(kind, count=60), np.arange(60) % 2
    if kind == "bipartite":
        tables = [
            g.to_biadjacency() + 9 * each * np.outer(np.eye(4)[3], np.eye(6)[1])
            for g, each in zip(graphs, x, strict=True)
        ]
        graphs = list(map(Graph.from_biadjacency, tables))
    else:
        bump = 9 * np.outer(np.eye(6)[3], np.eye(6)[1])
        bump = bump if kind == "directed" else bump + bump.T
        graphs = [Graph(g.adjacency + each * bump) for g, each in zip(graphs, x, strict=True)]
    best = edge_effects(
        GraphRegressor("edges", "global"), x, graphs, 0, n_bootstrap=20, random_state=0
    ).iloc[0]
    assert (best.source, best.target) == ((1, 3) if kind == "signed" else (3, 1))
    assert best.effect == pytest.approx(9, abs=0.6)


@pytest.mark.parametrize(
    ("metric", "name", "peer"),
    [
        ("covariance_bures", "wasserstein", mean_wasserstein),
        ("log_euclidean", "logeuclid", mean_logeuclid),
    ],
)
@pytest.mark.parametrize("correlations", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_covariance_metrics_match_pyriemann(metric, name, peer, correlations, seed):
    stack, shares = covariances(seed, 8, 7, correlations), signed_weights(seed, 8)
    assert_allclose(
        pairwise_distances(stack, metric=metric), pairwise_distance(stack, metric=name), atol=1e-7
    )
    expected = peer(stack, sample_weight=shares)
    if correlations:
        expected /= np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    found = barycenter(stack, shares, metric).graph.adjacency
    assert_allclose(found, expected, atol=1e-5 * expected.max())
    assert (found.diagonal() == 1).all() == correlations


@pytest.mark.filterwarnings("ignore::graphot.ConvergenceWarning")  # even a short solve is valid
@pytest.mark.parametrize("metric", COVARIANCE)
@given(seeds, st.booleans(), st.sampled_from([1, 10, 300]), st.sampled_from([1e-20, 1, 1e20]))
def test_any_signed_weights_give_a_valid_matrix(metric, seed, correlations, reach, unit):
    stack = covariances(seed, 4, 5, correlations) * (1 if correlations else unit)
    result = barycenter(stack, 0.25 + reach * (signed_weights(seed, 4) - 0.25), metric)
    found = result.graph.adjacency
    assert_array_equal(found, found.T)
    assert np.linalg.eigvalsh(found)[0] > 0 and np.isfinite(result.objective)
    assert not correlations or (found.diagonal() == 1).all()
    assert result.converged or reach > 1


@pytest.mark.parametrize("metric", COVARIANCE)
def test_real_scans_need_shrinkage_and_get_it(dataset, metric):
    scans = dataset("adhd").signals[:6]
    with pytest.raises(ValueError, match=r"graphs\['sub-.*shrinkage"):
        barycenter(graphs_from_signals(scans, shrinkage=0), metric=metric)
    graphs = graphs_from_signals(scans)
    scaled = (scans.iloc[0] - scans.iloc[0].mean(axis=0)) / scans.iloc[0].std(axis=0)
    assert_allclose(graphs.iloc[0].adjacency, ledoit_wolf(scaled)[0], atol=1e-12)
    assert barycenter(graphs, metric=metric).converged


@pytest.mark.parametrize("metric", ["edges", *COVARIANCE])
def test_memory_stays_near_the_input(metric):
    stack, X = covariances(0, 300, 40, True), np.arange(300)
    GraphRegressor(metric, "global").fit(X[:5], stack[:5]).predict([1])
    tracemalloc.start()
    GraphRegressor(metric, "global").fit(X, stack).predict([1, 2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * stack.nbytes


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_mean_of_very_unlike_covariances_is_within_its_tolerance(unit):
    rng = np.random.default_rng(3)
    signals = rng.normal(size=(30, 50, 40)) * rng.lognormal(0, 0.5, 40)
    stack, weights = signals.mT @ signals / 50, (1 + rng.normal(size=30)) / 30
    weights /= weights.sum()
    expected = mean_wasserstein(stack, sample_weight=weights, tol=1e-8, maxiter=500)
    result = barycenter(stack * unit, weights, "covariance_bures")
    gap = distance(result.graph.adjacency / unit, expected, "covariance_bures", squared=True)
    assert result.converged and gap < 1e-7 * result.objective / unit
