"""GraphPCA and GraphKMeans, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import random_graphs
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from graphot import GraphKMeans, GraphPCA, GraphRegressor, pairwise_distances, squared_errors
from graphot.datasets import make_block_models
from graphot.inference import permutation_test

UPPER = (slice(None), *np.triu_indices(5, 1))


@given(st.integers(0, 10_000), st.sampled_from(["auto", 15]), st.sampled_from([1e-9, 1, 1e9]))
def test_edge_components_are_ordinary_ones(seed, landmarks, unit):
    graphs = unit * (5 + random_graphs(seed, 40, 5)) * (1 - np.eye(5))
    ours, theirs = (
        GraphPCA(3, n_landmarks=landmarks).fit(graphs[:30]),
        PCA(3).fit(graphs[:30][UPPER]),
    )
    found, expected = ours.transform(graphs[30:]), theirs.transform(graphs[30:][UPPER])
    assert_allclose(np.abs(found), np.abs(expected), atol=1e-6 * unit)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    back = np.array([graph.adjacency for graph in ours.inverse_transform(found)])
    assert_allclose(back[UPPER], theirs.inverse_transform(expected), atol=1e-6 * unit)


@pytest.mark.parametrize("metric", ["bures", "fgw"])
def test_curved_components_are_kernel_pca(metric):
    graphs = random_graphs(0, 30, 5)
    kernel = -pairwise_distances(graphs, metric=metric, squared=True) / 2
    expected = KernelPCA(2, kernel="precomputed").fit(kernel[:20, :20]).transform(kernel[20:, :20])
    found = GraphPCA(2, metric).fit(graphs[:20]).transform(graphs[20:])
    assert_allclose(np.abs(found), np.abs(expected), atol=1e-7)


def test_equal_graphs_have_zero_components():
    same = np.ones((4, 3, 3))
    pca = GraphPCA(3).fit(same)
    assert not pca.transform(same).any() and not pca.explained_variance_ratio_.any()
    assert_allclose(pca.inverse_transform([[1, 2, 3]])[0].adjacency, same[0])
    with pytest.raises(ValueError, match="1 distinct graphs"):
        GraphKMeans(2).fit(same)


def test_graphs_predict_graphs():
    graphs = random_graphs(0, 60, 4)
    model = make_pipeline(GraphPCA(6), GraphRegressor()).fit(graphs[:50], 2 * graphs[:50])
    assert model.score(graphs[50:], 2 * graphs[50:]) > 0.99
    assert permutation_test(model, graphs, 2 * graphs, random_state=0).pvalue == 0.001


def test_edge_clusters_are_ordinary_ones():
    graphs = random_graphs(0, 60, 5)
    ours = GraphKMeans(4, random_state=0).fit(graphs)
    centres = np.array([graph.adjacency for graph in ours.cluster_centers_])[UPPER]
    theirs = KMeans(4, init=centres, n_init=1).fit(graphs[UPPER])
    assert (theirs.labels_ == ours.labels_).all() and (ours.predict(graphs) == ours.labels_).all()
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_planted_clusters_are_found_in_fgw():
    blocks = np.repeat([1, 2, 4], 5)
    graphs = list(make_block_models(x=blocks, n_nodes=(14, 18), random_state=0).graphs)
    found = GraphKMeans(3, random_state=0).fit(graphs)
    assert adjusted_rand_score(blocks, found.labels_) == 1
    centres = [found.cluster_centers_[k] for k in found.labels_]
    assert found.inertia_ == pytest.approx(squared_errors(graphs, centres, "fgw").sum())
