"""Spectra, molecules and the metrics on them."""

import gzip
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rdkit import Chem
from sklearn.base import clone

from graphot import (
    FGW,
    EnvironmentTransport,
    GraphRegressor,
    SubtreeCounts,
    WeisfeilerLehman,
    barycenter,
    chem,
    pairwise_distances,
)

SMILES = [
    "CCO",
    "OCCN",
    "c1ccccc1O",
    "CC(=O)Oc1ccccc1C(=O)O",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "C",
    "C1CC1.Cl",
]
MGF = """BEGIN IONS
TITLE=café
PEPMASS=100.5 30
CHARGE=1+
50.1 10
70.2 20
END IONS

BEGIN IONS
TITLE=second
PEPMASS=120.5
CHARGE=1+
END IONS
"""


def random_spectra(seed, count):
    rng = np.random.default_rng(seed)
    masses = [rng.integers(20, 30, n) + rng.normal(0, 0.004, n) for n in rng.integers(1, 8, count)]
    return pd.DataFrame(
        {
            "mz": masses,
            "intensity": [rng.random(len(m)) for m in masses],
            "precursor": rng.integers(40, 43, count),
        }
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.mgf", MGF.encode()),
        ("zipped.MGF.GZ", gzip.compress(MGF.encode())),
        ("windows.mgf", MGF.replace("\n", "\r\n").encode("utf-8-sig")),
        ("tabs.mgf", MGF.replace("1 10", "1\t10 ").replace("TITLE", "Title").encode()),
        ("spaced.mgf", MGF.replace("PEPMASS=", "PEPMASS = ").encode()),
        ("renamed.mgf", MGF.replace("PEPMASS=100.5 30", "PRECURSOR_MZ=100.5\nSCANS=").encode()),
        ("titled.mgf", b"2020 spectra\n# Exported\n\n" + MGF.encode()),
    ],
)
def test_mgf_variants_read_alike(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    spectra = chem.read_spectra(tmp_path / name)
    assert [each.tolist() for each in spectra.mz] == [[50.1, 70.2], []]
    assert spectra.drop(columns=["mz", "intensity"]).dropna(axis=1).to_dict("list") == {
        "ion_mode": ["positive", "positive"],
        "precursor": [100.5, 120.5],
        "title": ["café", "second"],
        "charge": [1, 1],
    }


@pytest.mark.parametrize(
    "content",
    [
        MGF.replace("50.1", "50,1").encode(),
        MGF.replace("100.5 30", "100,5").encode(),
        MGF.replace("50.1 10", "50.1").encode(),
        MGF.replace("END IONS\n\n", "").encode(),
        MGF.removesuffix("END IONS\n").encode(),
        MGF.lower().encode(),
        MGF.encode("latin-1"),
        b"",
    ],
)
def test_broken_mgf_is_refused_by_name(tmp_path, content):
    (tmp_path / "bad.mgf").write_bytes(content)
    with pytest.raises(ValueError, match=r"bad\.mgf"):
        chem.read_spectra(tmp_path / "bad.mgf")


@pytest.mark.parametrize("power", [0, 0.5])
def test_spectrum_kernel_is_the_sum_over_all_pairs_of_peaks(power):
    spectra = random_spectra(0, 12)
    expected = 0
    for masses in (spectra.mz, spectra.precursor - spectra.mz):
        peaks = list(zip(masses, spectra.intensity**power, strict=True))
        gram = np.array(
            [[u @ np.exp(-((a[:, None] - b) ** 2) / 4e-5) @ v for b, v in peaks] for a, u in peaks]
        )
        expected += gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())) / 2
    found = chem.probability_product_kernel(spectra[:5], spectra, intensity_power=power)
    assert_allclose(found, expected[:5], atol=1e-11)


def test_environment_transport_is_fgw_without_the_structure_term():
    plain = [chem.from_smiles(each, bond_orders=True) for each in SMILES]
    labelled = [chem.from_smiles(each, "environments", radius=3) for each in SMILES]
    expected = pairwise_distances(labelled, metric=FGW(0), squared=True)
    assert_allclose(
        pairwise_distances(plain, metric=EnvironmentTransport(3, 0), squared=True),
        expected,
        atol=1e-9,
    )


@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_weisfeiler_lehman_agrees_with_networkx():
    graphs = [chem.from_smiles(each, bond_orders=False) for each in SMILES]
    hashes = (
        nx.weisfeiler_lehman_subgraph_hashes(
            g.to_networkx(), node_attr="label", include_initial_labels=True
        )
        for g in graphs
    )
    counts = (
        pd.DataFrame(
            [
                pd.Series(
                    [(r, h) for row in each.values() for r, h in enumerate(row)]
                ).value_counts()
                for each in hashes
            ]
        )
        .fillna(0)
        .to_numpy()
    )
    unit = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    assert_allclose(
        pairwise_distances(graphs, metric=WeisfeilerLehman(3), squared=True),
        2 - 2 * unit @ unit.T,
        atol=1e-12,
    )


def test_subtree_barycenter_is_plain_and_no_worse_than_any_input():
    graphs = [
        chem.from_smiles(each, bond_orders=True)
        for each in ["CCOC=O", "CCC(C)O", "OCC=CO", "NCCCO"]
    ]
    shares = np.array([0.6, 0.4, 0.3, -0.3])
    result = barycenter(graphs, shares, SubtreeCounts())
    assert (
        result.objective
        <= (pairwise_distances(graphs, metric=SubtreeCounts(), squared=True) @ shares).min() + 1e-9
    )
    assert (
        set(result.graph.adjacency.ravel()) <= {0, 1, 2}
        and (result.graph.features.max(axis=1) == 1).all()
    )


@pytest.mark.parametrize("smiles", ["CC(=O)Oc1ccccc1C(=O)O", "C#CC=C", "c1ccncc1", "ClCBr"])
def test_bond_orders_as_weights_lead_back_to_rdkit(smiles):
    graph = pickle.loads(pickle.dumps(chem.from_smiles(smiles, bond_orders=True)))
    assert (
        chem.to_smiles(graph)
        == chem.to_smiles(graph.discretized())
        == Chem.CanonSmiles(graph.smiles)
    )


def test_molecules_with_one_skeleton_are_ranked_apart():
    molecules = [chem.from_smiles(each, bond_orders=False) for each in ["CCCO", "C=CCO"]]
    model = GraphRegressor(chem.Fingerprint(), "global").fit([0, 1], molecules)
    assert [order[0] for order in model.rank([0, 1], molecules)] == [0, 1]


@pytest.mark.parametrize("metric", [None, "fgw", chem.Fingerprint("linear")])
def test_identifier_ranks_failures_last_and_survives_pickle(metric):
    spectra = random_spectra(1, 5)
    model = pickle.loads(
        pickle.dumps(clone(chem.MetaboliteIdentifier(metric)).fit(spectra, SMILES[:5]))
    )
    with pytest.warns(UserWarning, match=r"4 candidate.*'C\(C', '', nan, 'CCÖ'"):
        orders = model.rank(spectra, [["C(C", "", np.nan, "CCÖ", *SMILES[:5]]] * 4 + [["C(C"]])
    assert all(order[-4:].tolist() == [0, 1, 2, 3] for order in orders[:4]) and orders[
        4
    ].tolist() == [0]
    if metric != "fgw":
        assert [order[0] for order in orders[:4]] == [4, 5, 6, 7]
    with pytest.raises(ValueError, match="'Xx' at positions 1"):
        model.fit(spectra[:2], ["C", "Xx"])
