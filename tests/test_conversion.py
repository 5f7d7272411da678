"""Other libraries' graphs and tables lose nothing on the way in, or on the way out."""

import pickle
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from oracles import random_graphs

from graphot import (
    FGW,
    Graph,
    GraphRegressor,
    barycenter,
    chem,
    datasets,
    distance,
    graphs_from_edges,
    graphs_from_signals,
    graphs_to_edges,
    plot,
)

CHAIN = np.eye(3, k=1) + np.eye(3, k=-1)
BONDS = [
    Graph(CHAIN, list(atoms), edge_labels=np.full((3, 3), bond))
    for atoms, bond in [("CCO", 1), ("CCN", 2)]
]
TABLE = pd.DataFrame({"element": list("CCO"), "ring": list("nyn"), "mass": [12, 12.5, 16]})
EXAMPLES = {
    "masses": Graph(CHAIN, mass=[1, 3, 7]),
    "unsorted nodes": Graph(CHAIN + np.diag([2, 0, -1]), TABLE, nodes=["z", 1, (2, 3)]),
    "directed": Graph(
        np.triu(CHAIN), [[1.0, 2], [3, 4], [5, 6]], directed=True, edge_labels=np.full((3, 3), "x")
    ),
    "both ways": Graph(CHAIN, directed=True),
    "numbered labels": Graph(CHAIN, pd.Categorical([0, 6, 0])),
    "labelled edges": BONDS[0],
    "bipartite": Graph.from_biadjacency([[1, 0, -2], [0, 0, 3]]),
    "diffused": Graph(CHAIN, list("CCO")).diffused(0.5),
}
TRADE = pd.DataFrame(
    [
        (2001, "MEX", "USA", 5.0),
        (2001, "USA", "MEX", 3),
        (2001, "USA", "USA", 40),
        (2002, "USA", "CAN", -2),
    ],
    columns=["year", "source", "target", "trade"],
)


@pytest.mark.parametrize("name", [*EXAMPLES, "relaxed"])
def test_networkx_and_pickle_lose_nothing(name):
    graph = EXAMPLES.get(name) or barycenter(BONDS, [2, 1], "fgw").graph
    assert Graph.from_networkx(graph.to_networkx()) == graph == pickle.loads(pickle.dumps(graph))


def test_changes_made_in_networkx_are_read():
    G = BONDS[0].to_networkx()
    G.nodes[2]["label"], G.edges[0, 1]["label"] = "S", 3
    graph = Graph.from_networkx(G)
    assert graph.feature_names == ("C", "S") and graph.edge_labels[1].tolist() == [3, None, 1]


def test_edge_attributes_are_read_or_asked_about():
    G = nx.from_pandas_edgelist(TRADE[:3], edge_attr="trade", create_using=nx.DiGraph)
    assert Graph.from_networkx(G).adjacency.tolist() == [[0, 5], [3, 40]]
    with pytest.raises(
        ValueError, match=r"b: the edges have the numeric attributes 'year', 'trade'"
    ):
        distance(G, nx.from_pandas_edgelist(TRADE, edge_attr=["year", "trade"]), "edges")
    G.add_edge("MEX", "MEX")
    with pytest.raises(ValueError, match=r"\('MEX', 'MEX'\) lack the attribute 'trade'"):
        Graph.from_networkx(G)
    H = nx.Graph([(0, 1, {"bond": "single"}), (1, 2, {"bond": "double"})])
    assert (
        distance(H, CHAIN, "edges")
        == distance(Graph.from_networkx(H, edge_labels=False), CHAIN, "fgw")
        == 0
    )
    assert Graph.from_networkx(H, edge_labels="bond").edge_labels[2, 1] == "double"
    with pytest.raises(ValueError, match=r"a: the edges have the attributes 'bond'.*edge_labels="):
        distance(H, H, "fgw")


def test_node_attributes_are_read_or_asked_about_where_they_matter():
    propane, ozone = (
        chem.from_smiles(each, bond_orders=False).to_networkx() for each in ("CCC", "OOO")
    )
    assert distance(propane, ozone, "fgw") == pytest.approx(1)
    nx.set_node_attributes(propane, 0.5, "charge")
    assert distance(propane, CHAIN, "frobenius") == distance(propane, CHAIN, FGW(1)) == 0
    with pytest.raises(ValueError, match=r"a: the nodes have the attributes 'label', 'charge'"):
        distance(propane, ozone, "fgw")
    coded, counted = nx.path_graph(3), nx.path_graph(3)
    nx.set_node_attributes(coded, {0: 0, 1: 6, 2: 0}, "node_label")
    nx.set_node_attributes(counted, {0: 0, 1: 6, 2: 0}, "kind")
    assert Graph.from_networkx(coded).feature_names == (0, 6)
    with pytest.raises(ValueError, match="amounts or labels"):
        distance(counted, counted, "fgw")


def test_sides_marked_by_networkx_hold_only_among_their_like():
    G = nx.complete_bipartite_graph(1, 2)
    assert barycenter([G, G], metric="edges").graph.to_biadjacency().shape == (1, 2)
    assert distance(G, CHAIN, "fgw") == 0 and distance(G, CHAIN, "edges") == pytest.approx(2**0.5)


def test_pytorch_geometric_data_is_a_graph():
    def data(**more):
        ends = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        return SimpleNamespace(edge_index=ends, num_nodes=3, is_directed=lambda: False, **more)

    weights = torch.tensor([2.0, 2, 3, 4], requires_grad=True)
    assert distance(data(), CHAIN, "edges") == 0
    assert Graph.from_pyg(data(edge_weight=weights)) == Graph([[0, 2, 0], [2, 0, 3], [0, 4, 0]])
    found = Graph.from_pyg(data(x=torch.eye(7)[[0, 6, 0]], edge_attr=torch.eye(2)[[0, 0, 1, 1]]))
    assert found == Graph(
        CHAIN, pd.Categorical([0, 6, 0]), edge_labels=[[0, 0, 0], [0, 0, 1], [0, 1, 0]]
    )
    with pytest.raises(ValueError, match="edge_attr holds more"):
        Graph.from_pyg(data(edge_attr=torch.rand(4, 3)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0, 0, 0], [0, 0, 8], [0, 8, 40]]),
        ({"loops": False}, [[0, 0, 0], [0, 0, 8], [0, 8, 0]]),
        ({"directed": True}, [[0, 0, 0], [0, 0, 5], [0, 3, 40]]),
        ({"bipartite": True}, [[0, 0, 5], [0, 3, 40]]),
    ],
)
@pytest.mark.parametrize(
    "library", [pd.DataFrame, pl.from_pandas, pa.table, lambda t: pl.from_pandas(t).lazy()]
)
def test_edge_tables_of_any_library_there_and_back(library, options, expected):
    graphs = graphs_from_edges(library(TRADE), "year", weight="trade", **options)
    table = graphs[2001].to_biadjacency() if "bipartite" in options else graphs[2001].to_pandas()
    assert table.to_numpy().tolist() == expected and list(table) == ["CAN", "MEX", "USA"]
    edges = graphs_to_edges(graphs)
    assert list(edges) == ["graph", "source", "target", "weight"]
    assert list(graphs_from_edges(edges, "graph", weight="weight", **options)) == list(graphs)


@pytest.mark.parametrize("spelled", ["sub-{:02d}", "sub_{}", "Sub {}", "sub{:03d}"])
def test_keys_that_differ_only_in_spelling_are_refused(spelled):
    edges = pd.DataFrame({"scan": [spelled.format(i) for i in range(20)], "source": 0, "target": 1})
    with pytest.raises(ValueError, match="same spelling"):
        graphs_from_edges(edges, "scan", index=[f"sub-{i}" for i in range(20)])
    with pytest.raises(ValueError, match="differ only in"):
        graphs_from_edges(edges.assign(source="sub-1", target=edges.scan), "scan")


@pytest.mark.parametrize("count", [3, 4, 9])
def test_graphs_along_the_last_axis_are_refused(count):
    with pytest.raises(ValueError, match=r"axes.*moveaxis"):
        barycenter(np.moveaxis(random_graphs(0, count, 4), 0, -1), metric="edges")


def test_other_node_sets_get_advice_and_molecules_are_sent_to_fgw():
    with pytest.raises(ValueError, match="add the missing nodes"):
        distance(nx.path_graph("ab"), nx.path_graph("abc"))
    with pytest.raises(ValueError, match="FGW"):
        distance(chem.from_smiles("CCO"), chem.from_smiles("CCN"))


@pytest.mark.parametrize("weights", ["global", "local", "kernel_ridge", "forest"])
@pytest.mark.parametrize(
    "library",
    [pl.from_pandas, pa.table, lambda table: table.convert_dtypes(dtype_backend="pyarrow")],
)
def test_covariates_of_any_library_go_by_name(weights, library):
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=30).strftime("%Y-%m-%d")
    X = pd.DataFrame(
        {"day": days, "a": rng.random(30), "b": rng.random(30), "site": rng.choice(["n", "s"], 30)}
    )
    graphs, model = random_graphs(0, 30, 3), GraphRegressor("edges", weights)
    expected = model.fit(X, graphs).predict(X)
    assert model.fit(library(X), graphs).predict(library(X.iloc[:, ::-1])) == expected
    assert list(model.feature_names_in_) == list(X)


def test_a_missing_time_zone_and_graphs_as_inputs_are_refused():
    hours, graphs = pd.Series(pd.date_range("2020", periods=4, freq="h")), random_graphs(0, 4, 3)
    local, model = hours.dt.tz_localize("America/New_York"), GraphRegressor("edges", "global")
    for fitted, asked in [(local, hours), (hours, local), (pl.from_pandas(local), hours)]:
        with pytest.raises(ValueError, match="time zone"):
            model.fit(fitted, graphs).predict(asked)
    assert model.predict(local.dt.tz_convert("Asia/Tokyo")) == model.predict(local)
    for X in (
        graphs,
        list(map(Graph, graphs)),
        pd.Series(map(Graph, graphs)),
        [nx.path_graph(3)] * 4,
    ):
        with pytest.raises(ValueError, match="graphs as inputs"):
            model.fit(X, graphs)


def test_signals_are_matched_by_name_and_bad_ones_are_named():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))
    first, second = graphs_from_signals(
        {"x": table, "y": pl.from_pandas(1e6 * table.iloc[:, ::-1])}
    )
    assert first.nodes == second.nodes == tuple("abc")
    assert_allclose(first.adjacency, second.adjacency)
    for bad, cause in [
        (table.assign(b=1), "constant at nodes 'b'"),
        (table.shift().assign(a=table.a), "nan in row 0"),
    ]:
        with pytest.raises(ValueError, match=rf"series\['y'\].*{cause}"):
            graphs_from_signals({"x": table, "y": bad})


def test_trade_and_pollinators_match_their_tidy_copies(dataset, data_folder):
    tidy = pd.read_csv(data_folder("trade") / "edges.csv.gz").query("trade > 0")
    found = graphs_to_edges(dataset("trade").graphs).set_index(["graph", "source", "target"]).weight
    assert_allclose(
        found.sort_index(),
        tidy.set_index(["year", "exporter", "importer"]).trade.sort_index(),
        rtol=1e-6,
    )
    visits, data = (
        pd.read_csv(data_folder("pollinators") / "all_interactions.csv"),
        dataset("pollinators"),
    )
    keys = ["Site_ID", "Round", "Plant_gen_sp", "Pollinator_gen_sp"]
    expected = visits.fillna({"Frequency": 1}).groupby(keys).Frequency.sum()
    assert_array_equal(graphs_to_edges(data.graphs).weight, expected[expected > 0])
    assert data.graphs.iloc[0].to_biadjacency().shape == (57, 277) and data.X.notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "count", "labels"), [("MUTAG", 188, 7), ("PTC_MR", 344, 18), ("BZR", 405, 10)]
)
def test_tu_files_keep_every_node_edge_and_label(data_folder, name, count, labels):
    folder = data_folder("tu") / name
    data, ends = datasets.read_tu(folder), np.loadtxt(folder / f"{name}_A.txt", delimiter=",")
    assert len(data.graphs) == len(data.y) == count
    assert sum(graph.adjacency.sum() for graph in data.graphs) == len(ends)
    names = {each for graph in data.graphs for each in graph.feature_names}
    assert len(names) == labels + 3 * (name == "BZR") and distance(*data.graphs[:2], "fgw") > 0
    if name != "BZR":
        kinds = np.loadtxt(folder / f"{name}_edge_labels.txt", dtype=int)
        assert (
            sum(g.edge_label_shares.get(0, np.zeros(1)).sum() for g in data.graphs)
            == (kinds == 0).sum()
        )


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_kind_can_be_drawn(name):
    import matplotlib.pyplot as plt

    graph = EXAMPLES[name]
    lines = [c for c in plot.graph(graph).collections if hasattr(c, "get_segments")]
    assert len(lines[0].get_segments()) == len(
        graphs_to_edges([graph]).query("source != target or @graph.bipartite")
    )
    table = graph.to_biadjacency() if graph.bipartite else graph.to_pandas()
    assert_array_equal(plot.matrix(graph).images[0].get_array(), table)
    plot.plan(graph, graph).figure.canvas.draw()
    plt.close("all")
