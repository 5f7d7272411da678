"""The loaders against tidy copies of the same data, and downloads against a local server."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from graphot.datasets import published


@pytest.mark.parametrize("name", ["flights", "taxi", "states", "mice", "workplace"])
def test_loader_matches_the_tidy_copy(dataset, data_folder, name):
    data, folder = dataset(name), data_folder(name)
    if not (folder / "edges.csv.gz").exists():
        pytest.skip("needs the tidy copies")
    edges, table = pd.read_csv(folder / "edges.csv.gz"), pd.read_csv(folder / "covariates.csv")
    nodes = pd.Index(data.graphs.iloc[0].nodes)
    expected = np.zeros((len(table), len(nodes), len(nodes)))
    cells = (
        pd.Index(table.graph).get_indexer(edges.graph),
        *map(nodes.get_indexer, (edges.source, edges.target)),
    )
    expected[cells] = edges.weight
    assert_array_equal([g.adjacency for g in data.graphs], expected + expected.transpose(0, 2, 1))
    assert data.X.index.equals(data.graphs.index)
    numbers = table.select_dtypes("number")
    assert_allclose(data.covariates[numbers.columns].to_numpy(float), numbers, atol=0.051)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server that stands in for the host, with one small data set."""
    (tmp_path / "site/owner").mkdir(parents=True)
    (file := tmp_path / "site/owner/table.csv").write_text("a,b\n1,2\n")
    (tmp_path / "data").mkdir()
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    registry = f"dataset,file,path,sha256\ntoy,sub/table.csv,owner/table.csv,{digest}\n"
    (tmp_path / "data/registry.csv").write_text(registry)
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(published, "_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(published, "files", lambda package: tmp_path)
    monkeypatch.setenv("GRAPHOT_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served, tmp_path):
    (path,) = published.fetch_files("toy").values()
    assert (
        path == tmp_path / "cache/toy/original/sub/table.csv" and path.read_text() == "a,b\n1,2\n"
    )
    shutil.rmtree(served.parent)
    assert published.fetch_files("toy") == {"sub/table.csv": path}


def test_a_changed_file_is_refused_and_not_kept(served, tmp_path):
    served.write_text("something else")
    with pytest.raises(ValueError, match="SHA256"):
        published.fetch_files("toy")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
