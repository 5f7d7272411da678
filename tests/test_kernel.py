"""Kernel ridge weights and ranking, against scikit-learn and brute force."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import random_graphs
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import KernelCenterer

from graphot import (
    CentredKernel,
    Graph,
    GraphRegressor,
    KernelRidgeWeights,
    Metric,
    pairwise_distances,
    tanimoto_kernel,
    top_k_accuracy,
)
from graphot.datasets import make_block_models

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "poly", "cosine"])
@given(seeds)
def test_weights_agree_with_scikit_learn(kernel, seed):
    rng = np.random.default_rng(seed)
    X, queries, y = (
        sparse.csr_array(rng.random((30, 4))),
        sparse.csr_array(rng.random((5, 4))),
        rng.random(30),
    )
    peer = KernelRidge(0.1, kernel=kernel, gamma=0.7)
    plain, centred = (
        KernelRidgeWeights(kernel, 0.1, 0.7, flag).fit(X).transform(queries)
        for flag in (False, True)
    )
    assert_allclose(plain @ y, peer.fit(X, y).predict(queries), atol=1e-9)
    assert_allclose(centred @ y, peer.fit(X, y - y.mean()).predict(queries) + y.mean(), atol=1e-9)


def test_centring_agrees_with_scikit_learn():
    X = np.random.default_rng(0).normal(size=(20, 3))
    expected = KernelCenterer().fit_transform(rbf_kernel(X))
    expected /= np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(CentredKernel(rbf_kernel).fit(X)(X[:7], X), expected[:7], atol=1e-12)


@given(seeds)
def test_tanimoto_counts_bits(seed):
    bits = np.random.default_rng(seed).random((6, 9)) < 0.3
    bits[:, 0] = True
    expected = (bits[:, None] & bits).sum(axis=2) / (bits[:, None] | bits).sum(axis=2)
    assert_allclose(tanimoto_kernel(sparse.csr_matrix(bits), bits), expected)


def test_a_precomputed_kernel_is_sliced_by_cross_validation():
    X, graphs = np.random.default_rng(0).normal(size=(30, 2)), random_graphs(0, 30, 4)
    direct, given_matrix = (
        cross_val_score(
            GraphRegressor("frobenius", KernelRidgeWeights(kernel)),
            inputs,
            graphs,
            error_score="raise",
        )
        for kernel, inputs in [(rbf_kernel, X), ("precomputed", rbf_kernel(X))]
    )
    assert_allclose(direct, given_matrix)


def test_a_large_fit_holds_no_square_matrix():
    x = np.random.default_rng(0).uniform(size=(20_000, 2))
    y = np.sin(20 * x[:, 0]) + x[:, 1]
    tracemalloc.start()
    rule = KernelRidgeWeights().fit(x, lambda rows, columns: (y[rows, None] - y[columns]) ** 2)
    weights = rule.transform(x[:20] + 1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < 1e8 and np.abs(weights @ y - np.sin(20 * x[:20, 0] + 0.02) - x[:20, 1]).max() < 0.01
    )


def test_the_model_keeps_its_own_inputs():
    X, graphs = np.random.default_rng(0).random((10, 3)), random_graphs(0, 10, 4)
    model, queries = (
        GraphRegressor("frobenius", KernelRidgeWeights(rbf_kernel)).fit(X, graphs),
        X[:2].copy(),
    )
    before = model.predict(queries)
    X[:], graphs[:] = 0, 0
    assert pickle.loads(pickle.dumps(model)).predict(queries) == model.predict(queries) == before


def test_weights_of_negative_sum_rank_and_predict():
    X, graphs = np.random.default_rng(0).normal(size=(30, 2)), random_graphs(0, 30, 4)
    rule = KernelRidgeWeights(CentredKernel(rbf_kernel), 0.1, fit_intercept=False, top=3)
    model = GraphRegressor("frobenius", rule).fit(X, graphs)
    queries = 2 * np.random.default_rng(1).normal(size=(60, 2))
    weights = model.weights_.transform(queries)
    assert (weights.sum(axis=1) < 0).any() and (np.count_nonzero(weights, axis=1) == 3).all()
    squares = pairwise_distances(graphs, graphs[:5], "frobenius", squared=True)
    assert_allclose(model.candidate_scores(queries, graphs[:5]), weights @ squares, atol=1e-10)
    assert all(
        0 <= graph.adjacency.min() <= graph.adjacency.max() < 50 for graph in model.predict(queries)
    )


def test_a_query_out_of_reach_is_named():
    model = GraphRegressor("frobenius", KernelRidgeWeights("rbf", 0.1, 1, False)).fit(
        [0, 1], random_graphs(0, 2, 3)
    )
    with pytest.raises(ValueError, match=r"rows 1 of X.*fit_intercept"):
        model.predict([0.5, 1e4])


def test_sizes_are_fixed_given_or_predicted():
    sizes = np.arange(5, 15).repeat(21)
    paths = [np.eye(n, k=1) + np.eye(n, k=-1) for n in sizes]
    model = GraphRegressor("fgw", "kernel_ridge").fit(sizes + np.linspace(0, 0.01, 210), paths)
    assert (np.count_nonzero(model.weights_.transform([6, 12]), axis=1) == 48).all()
    assert [g.n_nodes for g in model.predict([6, 12])] == [6, 12]
    assert [g.n_nodes for g in model.predict([6, 12], n_nodes=[3, 20])] == [3, 20]
    assert [g.n_nodes for g in model.set_params(n_nodes=7).predict([6, 12])] == [7, 7]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ranking_is_equation_9(n_jobs):
    train, pool = (
        make_block_models(15, random_state=0),
        make_block_models(12, random_state=1).graphs,
    )
    model = GraphRegressor("fgw", KernelRidgeWeights(top=4), n_jobs=n_jobs).fit(
        train.X, train.graphs
    )
    expected = model.weights_.transform([1.5, 3, 4]) @ pairwise_distances(
        train.graphs, pool, "fgw", squared=True
    )
    assert_allclose(model.candidate_scores([1.5, 3, 4], pool), expected)
    first, none, last = model.rank([1.5, 3, 4], [pool[:8], [], pool[4:] + pool[4:5]], top=20)
    assert_array_equal(first, expected[0, :8].argsort())
    assert len(none) == 0 and sorted(last) == list(range(9))


def test_no_pair_is_solved_twice():
    seen = []

    class Counting(Metric):
        def squared_distance(self, a, b):
            seen.append((a, b))
            return float(((a.adjacency - b.adjacency) ** 2).sum())

    graphs, pool = random_graphs(0, 6, 3), random_graphs(1, 4, 3)
    GraphRegressor(Counting(), "global").fit(np.arange(6), graphs).rank(
        [0.1, 2.3], [pool[:3], [*map(Graph, pool), pool[0]]]
    )
    assert len(seen) == len(set(seen)) == 24


@given(seeds)
def test_top_k_is_the_mean_over_tie_breaks(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 3, 6) * 1.0
    ranks = (scores + rng.random((4000, 6)) / 2).argsort().argsort()[:, 0]
    assert top_k_accuracy([scores], [0], k=2) == pytest.approx(np.mean(ranks < 2), abs=0.04)
