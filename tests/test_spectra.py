"""From files of spectra and of molecules to a table."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.Descriptors import ExactMolWt

from graphot import Graph, GraphRegressor, KernelRidgeWeights, SubtreeCounts, chem, datasets
from graphot.chem.fragments import Explainer
from graphot.chem.molecules import parse, structure_of
from graphot.inference import ConformalRegressor

PROTON = 1.00727645
ODD = (
    "c1ccccc1 c1cc[nH]c1 NC(Cc1c[nH]c2ccccc12)C(=O)O O=[N+]([O-])c1ccccc1 C[N+](C)(C)CCO [H][H] "
    "[Na+].[Cl-] [SH2](C)C [cH-]1cccc1 c1cc[nH+]cc1 N->[Pt](<-N)(Cl)Cl *c1ccccc1 [O][O] [C] [Fe+2] "
    "[2H]C([2H])O c1cc[se]c1 [BH4-] O=c1cc[nH]cc1 c1ccccc1-c1ccccc1 [13CH3]C#N C/C=C/[C@H](N)O"
).split()
MSP = "Name: a\nPrecursorMZ: 100.5\nIon_mode: N\nNum Peaks: 2\n50.1 10\n70.2 20\n\n" * 2


def mass(smiles):
    return ExactMolWt(Chem.MolFromSmiles(smiles))


def losing(smiles, lost):
    ions = [mass(each) + PROTON for each in smiles]
    peaks = [[ion - mass(each)] for ion, each in zip(ions, lost, strict=True)]
    return pd.DataFrame({"mz": peaks, "intensity": [[1.0]] * len(ions), "precursor": ions})


@pytest.fixture(scope="module")
def model():
    return chem.MetaboliteIdentifier().fit(
        losing(["CCCO", "CCCN"], "ON").assign(adduct="M+H"), ["CCCO", "CCCN"]
    )


QUERIES = losing(["CCCCCO", "CCCCCN"], "ON").set_axis(["first", "second"])
LIBRARY = pd.DataFrame({"smiles": ["CCCOCC", "CCCCCO", "CCCCCN", "CCO"], "name": list("abcd")})


@pytest.mark.parametrize("smiles", ODD)
@pytest.mark.parametrize("seed", range(3))
def test_molecules_stay_themselves(smiles, seed):
    molecule, graph = Chem.MolFromSmiles(smiles), chem.from_smiles(f" {smiles}\tits name ")
    Chem.RemoveStereochemistry(molecule)
    order = np.random.default_rng(seed).permutation(graph.n_nodes)
    pairs, labels = np.ix_(order, order), np.array(graph.feature_names)[graph.features.argmax(1)]
    moved = Graph(
        graph.adjacency[pairs], pd.Categorical(labels[order]), edge_labels=graph.edge_labels[pairs]
    )
    forms = [graph, moved, moved.discretized(), graph.to_networkx()]
    assert {chem.to_smiles(each) for each in forms} == {Chem.MolToSmiles(molecule)}


def test_predictions_from_molecules_are_molecules():
    smiles = [
        a + b + c
        for a, b, c in itertools.product(
            ["C", "c1ccccc1", "N#C", "c1cc[nH]c1"], ["C", "C(=O)", "O"], "CNF"
        )
    ]
    X, graphs = chem.fingerprints(smiles), [*map(chem.from_smiles, smiles)]
    fitted = GraphRegressor(SubtreeCounts(), KernelRidgeWeights("tanimoto", 0.03)).fit(
        X[::2], graphs[::2]
    )
    for graph in fitted.predict(X[1::2]):
        assert "." not in graph.smiles and Chem.CanonSmiles(graph.smiles) == chem.to_smiles(graph)


def test_files_of_other_programs(data_folder):
    folder, counts = data_folder("spectra-files"), {}
    for path in folder.glob("*/*.m[gs][fp]"):
        if path.name == "gnps_cleaned.mgf":
            with pytest.raises(ValueError, match=r"spectrum 4.*50\.552333d"):
                chem.read_spectra(path)
            continue
        spectra = chem.read_spectra(path)
        counts[path.name] = len(spectra)
        assert (spectra.precursor > 50).all() and set(spectra.ion_mode.dropna()) <= {
            "positive",
            "negative",
        }
    assert counts["pesticides.mgf"] == 76 and counts["mzmine.msp"] == 4
    with pytest.warns(UserWarning, match="2 scans are not MS2"):
        assert chem.read_spectra(folder / "matchms/testdata.mzml").precursor.notna().sum() == 10


@pytest.mark.parametrize(
    "text",
    [
        MSP[:-9],
        MSP.replace("Peaks: 2", "Peaks: 3"),
        MSP.replace("50.1 10", "50,1 10,5"),
        MSP.replace("100.5", "100,5"),
    ],
)
def test_a_broken_msp_file_is_refused(text, tmp_path):
    (path := tmp_path / "run.MSP").write_text(MSP)
    assert chem.read_spectra(path).ion_mode.tolist() == ["negative"] * 2
    path.write_text(text)
    with pytest.raises(ValueError, match=r"run\.MSP"):
        chem.read_spectra(path)


@given(st.integers(0, 10_000))
def test_merging_keeps_every_peak_near_one(seed):
    rng = np.random.default_rng(seed)
    mz = [rng.integers(50, 60, 8) + rng.normal(0, 0.004, 8) for _ in range(4)]
    spectra = pd.DataFrame(
        {"mz": mz, "intensity": list(rng.random((4, 8))), "precursor": 99.0, "key": list("abab")}
    )
    merged = chem.merge_spectra(spectra, "key")
    assert merged.key.tolist() == ["a", "b"] and merged.intensity.map(max).tolist() == [1, 1]
    assert np.abs(np.append(mz[0], mz[2])[:, None] - merged.mz[0]).min(axis=1).max() < 0.02


def test_pieces_are_those_of_a_brute_force_search():
    smiles = "CC1CCC(N)C1O"
    molecule, structure = Chem.MolFromSmiles(smiles), structure_of(parse(smiles), smiles)
    G, weights = (
        nx.from_numpy_array(Chem.GetAdjacencyMatrix(molecule)),
        [
            {"C": 12, "N": 14.003074, "O": 15.994915}[a.GetSymbol()] + 1.007825 * a.GetTotalNumHs()
            for a in molecule.GetAtoms()
        ],
    )
    for cut in itertools.combinations(G.edges, 3):
        for piece in nx.connected_components(nx.restricted_view(G, [], cut)):
            ion = sum(weights[atom] for atom in piece) - 0.00055
            found = [Explainer(np.array([ion + off]), np.ones(1), 1)(structure) for off in (0, 0.3)]
            assert len(piece) == len(G) or (found[0] > np.exp(-1.21) and found[1] == 0)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda table, path: table.to_csv(path, index=False, encoding="utf-8-sig")),
        (
            "a.tsv",
            lambda table, path: table.rename(columns={"smiles": "SMILES "}).to_csv(
                path, sep="\t", index=False
            ),
        ),
        ("a.smi.gz", lambda table, path: table.to_csv(path, sep=" ", index=False, header=False)),
        ("a.txt", lambda table, path: table.to_csv(path, sep="\t", index=False)),
        ("a.xlsx", lambda table, path: table.reindex([0, 9, 1, 2, 3]).to_excel(path, index=False)),
    ],
)
def test_a_library_in_any_container(model, name, write, tmp_path):
    write(LIBRARY, tmp_path / name)
    expected = model.identify(QUERIES, LIBRARY)
    assert expected.name.tolist() == ["b", "a", "c"] and expected["rank"].tolist() == [1, 2, 1]
    assert (
        expected.spectrum.tolist() == ["first", "first", "second"]
        and (expected.ppm.abs() < 0.1).all()
    )
    for library in (tmp_path / name, pl.DataFrame(LIBRARY), chem.Library(LIBRARY)):
        assert model.identify(QUERIES, library).to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "smiles;name\nCCO;a\n",
        "My library\n\nsmiles,name\nCCO,a\n",
        "CCO\nCCN\n",
        "name;SMILES\na;CCO\n",
    ],
)
def test_a_library_that_is_misread_is_refused(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=r"library.*pandas"):
        chem.Library(tmp_path / "a.csv")


def test_adducts_formulas_and_charged_molecules(model):
    def names(**fields):
        library = pd.concat(
            [LIBRARY, pd.DataFrame({"smiles": ["C[N+](C)(C)CCO"], "name": "choline"})]
        )
        query = QUERIES[:1].assign(**fields)
        return set(
            model.identify(query.assign(mz=[[query.precursor.iloc[0] - mass("O")]]), library).name
        )

    assert names(adduct="M+Na", precursor=mass("CCO") + 22.98922) == {"d"}
    assert names(adduct="[2M+H]1+", precursor=2 * mass("CCO") + PROTON) == {"d"}
    assert names(formula="C5 H13 N") == {"c"} and names(formula=" ") == {"a", "b"}
    assert names(precursor=104.1070) == {"choline"}


def test_spectra_without_evidence_are_reported(model):
    spectra = pd.concat([QUERIES[:1]] * 7, ignore_index=True).assign(ms_level=2, adduct=None)
    spectra.loc[1, "ms_level"], spectra.loc[2, "precursor"], spectra.loc[3, "precursor"] = (
        1,
        np.nan,
        500.0,
    )
    spectra.at[4, "mz"], spectra.at[4, "intensity"], spectra.at[5, "mz"] = [], [], [33.3]
    spectra.loc[6, "adduct"] = "[M+Xx]+"
    with pytest.warns(UserWarning, match="6 of 7 spectra are not ranked"):
        table = model.identify(spectra, LIBRARY)
    assert set(table.spectrum) == {0} and len(set(table.attrs["unranked"].values())) == 6
    with pytest.warns(UserWarning, match="MS level 1"):
        assert [len(each) for each in model.rank(spectra.loc[[0, 1, 4]], LIBRARY)] == [4, 0, 0]
    with pytest.warns(UserWarning, match="1 of 1"):
        assert list(model.identify(spectra[1:2], LIBRARY)) == list(table)


@pytest.mark.parametrize(
    "field", [{"ion_mode": "Negative"}, {"adduct": "M-H"}, {"charge": -1}, {"charge": "1-"}]
)
def test_the_other_ion_mode_is_refused(model, field):
    with pytest.raises(ValueError, match="negative mode, but the model learned positive"):
        model.identify(QUERIES.assign(**field), LIBRARY)


def test_an_empty_row_of_candidates_shifts_no_position(model):
    (plain,) = model.rank(QUERIES[:1], ["CCCCCN", "CCCCCO"])
    with pytest.warns(UserWarning, match="ranked last"):
        (order,) = model.rank(QUERIES[:1], pd.DataFrame({"SMILES": [None, "CCCCCN", "CCCCCO"]}))
    assert order.tolist() == [*(plain + 1), 0]


def test_candidates_pair_with_their_spectrum(model):
    lists, spectra = (
        [["CCCCCN", "CCCCCO"], ["CCCCCN", "CCO", "CCCCCO"]],
        QUERIES.assign(formula=["x", "y"], any=[np.ones(2), np.ones(3)]).iloc[:, ::-1],
    )
    expected = [each.tolist() for each in model.rank(spectra, lists)]
    backwards = {"second": lists[1], "first": lists[0]}
    for candidates in (
        backwards,
        pd.Series(backwards),
        {"y": lists[1], "x": lists[0], "z": []},
        iter(lists),
        pd.Series(lists, ["x", "y"]),
        pl.Series(lists),
        pd.Series(lists),
    ):
        assert [each.tolist() for each in model.rank(spectra, candidates)] == expected
    with pytest.raises(ValueError, match="keys 'a', 'b'"):
        model.rank(spectra, dict(zip("ab", lists, strict=True)))


def test_conformal_sets_of_molecules():
    smiles = ["C" * n + end for n in range(3, 13) for end in "ON"]
    spectra = losing(smiles, "ON" * 10)
    conformal = ConformalRegressor(chem.MetaboliteIdentifier(), 0.8, 0).fit(spectra, smiles, smiles)
    sets = conformal.candidate_sets(spectra, smiles)
    assert np.mean([i in each for i, each in enumerate(sets)]) >= 0.8


def test_massbank_records_are_filtered_and_merged(tmp_path):
    def record(smiles, peaks, adduct="[M+H]+", instrument="LC-ESI-QTOF", off=0):
        precursor = mass(smiles) + PROTON * (1 if adduct == "[M+H]+" else -1) + off
        head = f"Name: x\nSMILES: {smiles}\nPrecursor_type: {adduct}\nSpectrum_type: MS2\n"
        head += (
            f"PrecursorMZ: {precursor}\nInstrument_type: {instrument}\nNum Peaks: {len(peaks)}\n"
        )
        return head + "".join(f"{mz} 9\n" for mz in peaks) + "\n"

    peaks = [29.039, 41.039, 43.054]
    records = [
        record("CCCCO", peaks[:2]),
        record("OCCCC", [*peaks[1:], 300.123]),
        record("CCCCCO", peaks, "[M-H]-"),
    ]
    records += [
        record("CCCCN", peaks, instrument="LC-ESI-QQ"),
        record("CCCCS", peaks, off=1),
        record("CCCCF", [29, 41, 43]),
    ]
    (path := tmp_path / "MassBank.msp_NIST").write_text("".join(records))
    spectra, smiles = datasets.fetch_massbank(path=path)
    assert smiles.tolist() == ["CCCCO"] and np.allclose(spectra.mz.iloc[0], peaks)
    negative = chem.MetaboliteIdentifier().fit(*datasets.fetch_massbank("negative", path=path))
    assert (negative.ion_mode_, negative.adduct_) == ("negative", "[M-H]-")
