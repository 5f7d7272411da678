"""What every metric and every rule promises, wherever the mathematics allows it."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import random_graphs, signed_weights
from own import LogCounts, Nearest

from graphot import (
    FGW,
    BuresWasserstein,
    Edges,
    Embedded,
    EntropicBuresWasserstein,
    EnvironmentTransport,
    ForestWeights,
    Frobenius,
    GlobalWeights,
    Graph,
    GraphRegressor,
    KernelRidgeWeights,
    LearnedWeights,
    LocalWeights,
    Power,
    SubtreeCounts,
    WeisfeilerLehman,
    barycenter,
    distance,
    pairwise_distances,
    squared_errors,
)
from graphot.datasets import make_block_models

pytestmark = pytest.mark.filterwarnings(
    "ignore::graphot.ExtrapolationWarning", "ignore::graphot.LostWeightWarning"
)

# Each metric, and the power of the weights' unit by which its distances scale.
PREDICTORS = [
    (Edges(), 1),
    (Frobenius(), 1),
    (Power(0.5), 0.5),
    (BuresWasserstein(), -0.5),
    (EntropicBuresWasserstein(), -0.5),
    (FGW(1), 1),
    (FGW(), None),
    (SubtreeCounts(n_steps=2), 0),
    (LogCounts(), None),
]
METRICS = [
    *PREDICTORS,
    (WeisfeilerLehman(), 0),
    (EnvironmentTransport(), 0),
    (Embedded(lambda graph: np.sort(graph.adjacency.sum(axis=1))), 1),
]
RULES = [
    GlobalWeights(),
    LocalWeights(),
    LocalWeights(kernel="epanechnikov"),
    KernelRidgeWeights(),
    KernelRidgeWeights(max_exact=0, n_neighbors=4),
    ForestWeights(10),
    LearnedWeights(),
    LearnedWeights(max_exact=0, n_neighbors=4),
    Nearest(),
]
every_metric = pytest.mark.parametrize(("metric", "power"), METRICS, ids=lambda m: str(m)[:24])
every_predictor = pytest.mark.parametrize("metric", [m for m, _ in PREDICTORS], ids=str)
every_rule = pytest.mark.parametrize("rule", RULES, ids=str)
seeds = st.integers(0, 10_000)


@st.composite
def collections(draw, spreads=(0, 0.5, 2)):
    seed, count, n = draw(seeds), draw(st.integers(1, 10)), draw(st.integers(1, 9))
    density, spread = draw(st.sampled_from([0, 0.2, 0.5, 1])), draw(st.sampled_from(spreads))
    labels = np.random.default_rng(seed).choice(list("abc"), (count, n)).tolist()
    pairs = zip(random_graphs(seed, count, n, density, spread), labels, strict=True)
    return [Graph(weights, own, nodes=list("abcdefghi"[:n])) for weights, own in pairs]


def changed(graph, rng=None, unit=1.0):
    order = np.arange(graph.n_nodes) if rng is None else rng.permutation(graph.n_nodes)
    weights, features = unit * graph.adjacency[np.ix_(order, order)], graph.features[order]
    nodes = [graph.nodes[i] for i in order]
    return Graph(weights, features, nodes=nodes, feature_names=graph.feature_names)


def squares(graphs, others, metric):
    return pairwise_distances(graphs, others, copy.copy(metric).fit(graphs), squared=True)


def assert_valid(graph):
    assert np.isfinite(graph.adjacency).all() and graph.adjacency.min() >= 0
    assert_array_equal(graph.adjacency, graph.adjacency.T)
    if graph.features is not None:
        assert graph.features.min() >= 0
        assert_allclose(graph.features.sum(axis=1), 1)


@every_metric
@given(collections(), seeds)
def test_distances_are_symmetric_and_ignore_node_order(metric, power, graphs, seed):
    rng, found = np.random.default_rng(seed), squares(graphs, None, metric)
    assert found.min() >= 0 and not found.diagonal().any()
    assert_array_equal(found, found.T)
    across = squares(graphs, [changed(graph, rng) for graph in graphs], metric)
    assert_allclose(across, found, rtol=1e-7, atol=1e-9 * found.max() + 1e-12)
    one = distance(graphs[-1], graphs[0], copy.copy(metric).fit(graphs), squared=True)
    assert one == pytest.approx(found[0, -1], rel=1e-7)


@pytest.mark.parametrize(
    ("metric", "power"), [m for m in METRICS if m[1] is not None], ids=lambda m: str(m)[:24]
)
@given(collections(), st.sampled_from([2.0**-40, 2.0**40]))
def test_distances_follow_the_unit(metric, power, graphs, unit):
    expected = squares(graphs, None, metric)
    found = squares([changed(graph, unit=unit) for graph in graphs], None, metric)
    assert_allclose(found / unit ** (2 * power), expected, rtol=1e-6, atol=1e-9 * expected.max())


@every_predictor
@given(collections(), seeds)
def test_barycenters_are_valid_and_a_weight_of_one_returns_that_graph(metric, graphs, seed):
    weights = signed_weights(seed, len(graphs))
    result = barycenter(graphs, weights, metric)
    assert_valid(result.graph)
    assert_array_equal(weights, signed_weights(seed, len(graphs)))
    found = pairwise_distances([result.graph], graphs, result.metric, squared=True)[0]
    assert result.objective == pytest.approx(weights @ found, rel=1e-7, abs=1e-12)
    alone = barycenter(graphs, np.eye(len(graphs))[-1], metric)
    assert alone.objective == pytest.approx(0, abs=1e-9 * found.max() + 1e-12)
    assert_allclose(
        *(np.sort(g.adjacency, axis=None) for g in (alone.graph, graphs[-1])), atol=1e-9
    )


@every_predictor
@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [-1, -2], [0.1 + 0.2, -0.3]])
def test_weights_with_no_positive_sum_are_refused(metric, weights):
    with pytest.raises(ValueError, match="weights must have a positive sum"):
        barycenter(random_graphs(0, 2, 3), weights, metric)


@every_rule
@given(seeds, st.integers(1, 30), st.integers(1, 12))
def test_rules_sum_to_one_and_ignore_units_and_other_queries(rule, seed, count, width):
    rng = np.random.default_rng(seed)
    X, queries = (pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x") for n in (count, 27))
    y, before, units = np.sin(X.x0.to_numpy()), X.copy(), 2.0 ** rng.integers(-30, 30, width)

    def fitted(X):
        return copy.copy(rule).fit(X, lambda rows, columns: (y[rows, None] - y[columns]) ** 2)

    weights = (fit := fitted(X)).transform(queries)
    assert weights.shape == (27, count) and X.equals(before)
    assert_allclose(weights.sum(axis=1), 1, atol=1e-9)
    assert_array_equal(fit.transform(queries.iloc[::-1, ::-1]), weights[::-1])
    assert_array_equal(fit.transform(queries[25:26]), weights[25:26])
    assert_allclose(fitted(X * units).transform(queries * units), weights, atol=1e-7)


@every_predictor
@every_rule
@pytest.mark.filterwarnings(
    "ignore:The prediction for rows . did not converge"
)  # far outside the data
@settings(max_examples=4)
@given(collections(), seeds, st.sampled_from([1, 15]))
def test_any_rule_works_with_any_metric(metric, rule, graphs, seed, width):
    X = np.random.default_rng(seed).normal(size=(len(graphs) + 2, width))
    model = GraphRegressor(metric, rule).fit(X[2:], graphs)
    for graph in model.predict(X[:2]):
        assert_valid(graph)
    squares = pairwise_distances(graphs, graphs, model.metric_, squared=True)
    expected = model.weights_.transform(X[:2]) @ squares
    for order, scores in zip(model.rank(X[:2], graphs), expected, strict=True):
        assert_allclose(scores[order], np.sort(scores), atol=1e-9 * squares.max())


@every_predictor
@every_rule
@pytest.mark.parametrize(
    "graphs",
    [[np.zeros((1, 1))] * 5, [np.zeros((3, 3))] * 5, [1 - np.eye(3)], [1 - np.eye(3)] * 5],
    ids=["one node", "no edges", "one sample", "all alike"],
)
def test_graphs_that_never_vary_are_predicted_exactly(metric, rule, graphs):
    X = np.random.default_rng(0).normal(size=(len(graphs), 8))
    model = GraphRegressor(metric, rule).fit(X, graphs)
    assert_allclose(model.predict(X[:1] + 1)[0].adjacency, graphs[0], atol=1e-6)
    assert model.score(X, graphs) == 1


@every_predictor
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(collections(spreads=(8, 25)), seeds, st.sampled_from([1e-300, 1e-150, 1, 1e100, 1e250]))
def test_extreme_weights_give_a_valid_answer_or_an_error_that_says_why(metric, graphs, seed, unit):
    graphs = [changed(graph, unit=unit) for graph in graphs]
    try:
        result = barycenter(graphs, signed_weights(seed, len(graphs)), metric)
        found = pairwise_distances(graphs, metric=result.metric)
    except ValueError as error:
        assert "Rescale" in str(error)
    else:
        assert_valid(result.graph)
        assert np.isfinite(found).all() and np.isfinite(result.objective)


@pytest.mark.parametrize(
    "metric", [SubtreeCounts(), WeisfeilerLehman(), EnvironmentTransport()], ids=str
)
def test_single_pairs_in_a_large_collection_match_the_matrix(metric):
    graphs = make_block_models(120, n_nodes=(4, 9), random_state=0).graphs
    matrix = pairwise_distances(graphs, graphs[::-1], metric, squared=True)
    assert_array_equal(squared_errors(graphs, graphs[::-1], metric), matrix.diagonal())
