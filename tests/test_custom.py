"""A user's own metric is right by default."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import random_graphs
from own import LogCounts

from graphot import Graph, GraphRegressor, barycenter, distance
from graphot.inference import edge_effects


class AnyNodes(LogCounts):
    same_nodes = False


def shuffled(matrices, names):
    orders = [np.random.default_rng(i).permutation(len(names)) for i in range(len(matrices))]
    return [
        Graph(matrix[np.ix_(order, order)], nodes=np.array(names)[order])
        for matrix, order in zip(matrices, orders, strict=True)
    ]


@pytest.mark.parametrize("metric", [LogCounts(), AnyNodes()], ids=str)
@pytest.mark.parametrize("names", [list("abcde"), [0, 1, 2, 3, 4], [5, 1, 7, 3, 9]], ids=str)
def test_rows_in_any_order_give_the_answer_by_name(metric, names):
    matrices = random_graphs(0, 6, 5)
    graphs = shuffled(matrices, names)
    assert distance(graphs[0], Graph(matrices[0], nodes=names), metric) == 0
    found = barycenter(graphs, metric=metric).graph.to_pandas().loc[names, names]
    assert_allclose(found, np.expm1(np.log1p(matrices).mean(axis=0)))
    model = GraphRegressor(metric, "global").fit(np.eye(6), graphs)
    assert [order[0] for order in model.rank(np.eye(6), graphs[::-1])] == [5, 4, 3, 2, 1, 0]


def test_learn_sees_one_order_and_features_follow_their_nodes():
    class Learning(AnyNodes):
        def learn(self, graphs):
            self.seen_ = graphs

    graph = Graph(random_graphs(0, 1, 3)[0], [1.0, 2, 3], nodes="abc", mass=[1, 1, 2])
    back = Graph(graph.adjacency[::-1, ::-1], [3.0, 2, 1], nodes="cba", mass=[2, 1, 1])
    assert Learning().fit([graph, back]).seen_ == [graph, graph]


def test_same_nodes_brings_the_checks_and_edge_effects():
    with pytest.raises(ValueError, match=r"b is not on the same nodes.*has 'c'"):
        distance(nx.path_graph("ab"), nx.path_graph("ac"), LogCounts())
    x, matrices = np.linspace(0, 1, 40), random_graphs(0, 40, 4, spread=0.1)
    matrices[:, [1, 3], [3, 1]] += x[:, None]
    graphs, options = shuffled(matrices, list("abcd")), {"n_bootstrap": 20, "random_state": 0}
    best = edge_effects(GraphRegressor(LogCounts(), "global"), x, graphs, 0, **options).iloc[0]
    assert {best.source, best.target} == {"b", "d"} and best.effect == pytest.approx(1, abs=0.2)
    with pytest.raises(ValueError, match="same_nodes = True"):
        edge_effects(GraphRegressor(AnyNodes(), "global"), x, graphs, 0, **options)


@pytest.mark.parametrize("metric", [LogCounts(), AnyNodes()], ids=str)
def test_an_ignored_size_is_an_error(metric):
    model = GraphRegressor(metric, "global").fit([0, 1], random_graphs(0, 2, 3))
    assert model.predict([0], n_nodes=3)[0].n_nodes == 3
    with pytest.raises(ValueError, match="n_nodes=7"):
        model.predict([0], n_nodes=7)


def test_a_distance_of_nan_names_the_pair():
    with pytest.raises(ValueError, match="NaN for a and b"):
        distance(np.ones((2, 2)), np.ones((2, 2)), LogCounts(np.nan))
