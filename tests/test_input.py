"""Graphs and tables as people really have them."""

import io
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphot import (
    GlobalWeights,
    Graph,
    GraphRegressor,
    barycenter,
    distance,
    graphs_from_edges,
    graphs_from_signals,
)

PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
EDGES = """day,source,target,trips
2020-01-02,1,2,3
2020-01-02,2,1,1.5
2020-01-10,3,1,2
2020-01-10,3,3,9
"""


def from_text(text, **options):
    table = pd.read_csv(io.StringIO(text), **options)
    return graphs_from_edges(table, "day", weight="trips")


@pytest.mark.parametrize(
    "form",
    [
        PATH.astype(bool),
        PATH.astype("float32"),
        PATH.astype(str),
        PATH.tolist(),
        np.asfortranarray(PATH),
        sparse.coo_matrix(PATH),
        sparse.csr_array(PATH),
        pd.DataFrame(PATH).iloc[:, ::-1],
        pd.DataFrame(PATH).rename(columns=str),
        nx.Graph([(2, 1), (1, 0)]),
        nx.path_graph(3).to_directed(),
        nx.MultiGraph([(0, 1, {"weight": 0.5}), (1, 0, {"weight": "0.5"}), (1, 2, {"weight": 1})]),
    ],
    ids=lambda form: type(form).__name__,
)
def test_every_form_is_the_same_graph(form):
    assert distance(form, PATH, "frobenius") == 0


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.triu(PATH), "triangular"),
        (Graph(np.triu(PATH), directed=True), "directed"),
        (nx.DiGraph([(0, 1), (1, 0), (1, 2)]), "one kind at a time"),
        (np.diag(PATH.sum(axis=1)) - PATH, "Laplacian"),
        (np.corrcoef([[1, 2, 3], [3, 2, 2], [1, 5, 2]]), "correlation"),
        (np.where(PATH, np.inf, 0), r"edge \(0, 1\) has weight inf"),
        (nx.Graph([(0, 1, {"weight": "1,5"})]), "'1,5', not a number"),
        (PATH[:2], "square"),
        (PATH * 1j, "real numbers"),
        (np.zeros((0, 0)), "at least one node"),
        (sparse.coo_array((10**6, 10**6)), "limit of 20,000"),
        (pd.DataFrame(PATH, list("abc"), list("abd")), "same nodes"),
        (Graph(PATH, nodes=["0", "1", "2"]), "differ only in case, spaces or type"),
        (None, "square"),
    ],
)
def test_bad_graphs_are_named(graph, message):
    with pytest.raises(ValueError, match=rf"graphs\[1\].*{message}"):
        barycenter([Graph(PATH), graph])


def test_a_graph_owns_its_arrays():
    weights, features = PATH.astype(float), np.ones((3, 2))
    graph = Graph(weights, features)
    weights[:], features[:] = 7, 7
    for copy in (graph, pickle.loads(pickle.dumps(graph))):
        assert copy == Graph(PATH, np.ones((3, 2)))
        assert not (copy.adjacency.flags.writeable or copy.features.flags.writeable)
    with pytest.raises(AttributeError):
        graph.adjacency = weights


def test_features_survive_networkx():
    table = pd.DataFrame({"element": list("CCO"), "ring": list("nyn"), "charge": [0, 0.5, -1]})
    graph = Graph(PATH, table, nodes=[(0, 0), (0, 1), (1, 1)])
    assert Graph.from_networkx(graph.to_networkx(), features=list(table)) == graph


def test_edges_add_up():
    first, second = from_text(EDGES)
    assert first.nodes == (1, 2, 3)
    assert_array_equal(first.adjacency, [[0, 4.5, 0], [4.5, 0, 0], [0, 0, 0]])
    assert_array_equal(second.adjacency, [[0, 0, 2], [0, 0, 0], [2, 0, 9]])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (EDGES + ",,,\n,,,\n", {}),
        (EDGES.replace("\n", "\r\n"), {}),
        (EDGES, {"dtype": {"trips": str, "source": "category", "target": "category"}}),
        (EDGES.replace("-01-02", "/1/2").replace("-01-", "/1/"), {}),
    ],
)
def test_untidy_edge_tables_give_the_clean_result(text, options):
    expected = from_text(EDGES)
    for found, clean in zip(from_text(text, **options), expected, strict=True):
        assert [str(node) for node in found.nodes] == ["1", "2", "3"]
        assert_array_equal(found.adjacency, clean.adjacency)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EDGES.replace(",", ";"), "sep="),
        ("Trips,,,\n" + EDGES, "skiprows="),
        (EDGES.replace("1.5", '"1,5"'), "decimal="),
        (EDGES.replace("1.5", ""), "'trips' has missing values .* rows 1"),
        (EDGES.replace("2020-01-02", "02/01/2020").replace("2020-01-10", "10/01/2020"), "dayfirst"),
        (EDGES + "2020-01-10,x,1,1\n", "differ only in"),
        (EDGES.replace("2020-01-10,3,1", "2020-01-10 ,3,1"), "differ only in"),
    ],
)
def test_doubtful_edge_tables_name_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        from_text(text)


def test_an_index_of_dates_matches_dates_as_text():
    table, days = pd.read_csv(io.StringIO(EDGES)), pd.date_range("2020-01-01", periods=3)
    graphs = graphs_from_edges(table, "day", index=days, nodes=[3, 2, 1, 0])
    assert [graph.adjacency.sum() for graph in graphs] == [0, 4, 0] and graphs.index.equals(days)
    with pytest.raises(ValueError, match="same spelling and type"):
        graphs_from_edges(table, "day", index=[1, 2])
    with pytest.raises(ValueError, match="nodes 3 that are not in nodes"):
        graphs_from_edges(table, "day", nodes=[1, 2])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1,5", "2", "3"], "decimal="),
        (["1", "2", "n/a"], "'n/a' in rows 2"),
        ([1, np.nan, 3], "missing values"),
        ([1, np.inf, 3], "finite"),
        (["a", " ", "b"], "missing values"),
        (["male", "Male", "female"], "differ only in"),
        (["1/2/2020", "2/2/2020", "3/2/2020"], "dayfirst"),
        (["1 Feb 2020", "Feb 2, 2020", "3-Feb-20"], "dates as text"),
    ],
)
def test_doubtful_covariates_name_the_cause(column, message):
    with pytest.raises(ValueError, match=f"X column 'c'.*{message}"):
        GlobalWeights().fit(pd.DataFrame({"c": column}))


def test_dates_of_any_resolution_or_zone_agree():
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"]))
    rule = GlobalWeights().fit(days)
    for query in (days.astype("M8[s]"), days.dt.date, days.dt.tz_localize("UTC"), days.to_numpy()):
        assert_allclose(rule.transform(query) @ [0, 1, 4], [0, 1, 4], atol=1e-9)


def test_thousands_left_as_text_are_not_read_as_decimals():
    german = EDGES.replace(",", ";").replace("1.5", "1.200")
    with pytest.raises(ValueError, match=r"'1\.200', whose points may mark thousands"):
        from_text(german, sep=";", decimal=",")
    assert (
        from_text(german, sep=";", decimal=",", thousands=".", dtype={"day": str})
        .iloc[0]
        .adjacency.max()
        == 1203
    )


@pytest.mark.parametrize(
    ("days", "index", "message"),
    [
        (["2020-01-01 00:00", "2020-01-01 08:30"], ["2020-01-01"], "times of day"),
        (["2020-01-01", "2020-01-02"], ["2020-01-01", "2020-02-01"], "other way round"),
        (["2020-01-01", "2020-01-02"], ["2020-01-01", None], "empty rows"),
    ],
)
def test_rows_are_not_lost_to_misread_dates(days, index, message):
    table = pd.DataFrame({"day": days, "source": 1, "target": 2})
    with pytest.raises(ValueError, match=message):
        graphs_from_edges(table, "day", index=pd.to_datetime(index))


def test_a_trailing_separator_adds_no_covariate():
    text = "rain,wet\n\u22121.5,True\n2,False\n4,False\n"
    clean, trailing = (
        pd.read_csv(io.StringIO(t))
        for t in (text.replace("\u2212", "-"), text.replace("\n", ",\n"))
    )
    assert_array_equal(
        GlobalWeights().fit(trailing).transform(clean), GlobalWeights().fit(clean).transform(clean)
    )


GERMAN = "a;b;c\n1,5;2,5;3,5\n2,25;1,5;0,5\n4,5;3,5;1,75\n0,5;0,25;2,5\n"


TABS = GERMAN.replace(";", "\t").replace(",", ".")


@pytest.mark.parametrize(("text", "index_col"), [(GERMAN, None), (TABS, None), (TABS, 0)])
@pytest.mark.parametrize(
    "use",
    [
        lambda table: graphs_from_signals([table]),
        lambda table: GraphRegressor().fit(table, [[[0, w], [w, 0]] for w in range(4)]),
        Graph.from_biadjacency,
        Graph,
    ],
    ids=["signals", "covariates", "biadjacency", "adjacency"],
)
def test_the_wrong_separator_is_never_read_as_numbers(text, index_col, use):
    with pytest.raises(ValueError, match="sep="):
        use(pd.read_csv(io.StringIO(text), index_col=index_col))


@pytest.mark.parametrize("make", [Graph, Graph.from_biadjacency])
def test_a_matrix_may_have_empty_rows_but_no_totals(make):
    ends = pd.Series(list("aabbcc")), pd.Series(list("bcacab"))
    clean = pd.crosstab(*ends)
    padded = "".join(f"{line},\n,,,,\n" for line in clean.to_csv().splitlines())
    assert make(pd.read_csv(io.StringIO(padded), index_col=0)) == make(clean)
    with pytest.raises(ValueError, match=r"'All'.*sum of the others"):
        make(pd.crosstab(*ends, margins=True))
    assert "All" in str(make(clean.rename(index={"c": "All"}, columns={"c": "All"})).nodes)
