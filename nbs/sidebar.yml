website:
  sidebar:
    contents:
      - index.ipynb
      - section: "Tutorials"
        contents:
          - tutorials/mobility.ipynb
          - tutorials/connectomes.ipynb
          - tutorials/molecules.ipynb
      - section: "Guides"
        contents:
          - guides/choosing.ipynb
          - guides/switching.ipynb
          - guides/own_metric.ipynb
          - guides/cluster.ipynb
      - section: "Experiments"
        contents:
          - experiments/papers.ipynb
          - experiments/toy.ipynb
          - experiments/topologies.ipynb
          - experiments/mobility.ipynb
          - experiments/block_models.ipynb
          - experiments/excess_risk.ipynb
          - experiments/metabolites.ipynb
          - experiments/qm9.ipynb
          - experiments/calibration.ipynb
          - experiments/questions.ipynb
      - benchmarks.ipynb
      - section: "Graphs"
        contents:
          - graph.ipynb
          - tables.ipynb
          - geometry.ipynb
      - section: "Models"
        contents:
          - models/regressor.ipynb
          - models/neural.ipynb
          - models/layers.ipynb
          - models/templates.ipynb
          - models/scoring.ipynb
          - models/ranking.ipynb
          - models/base.ipynb
      - section: "Metrics"
        contents:
          - metrics/base.ipynb
          - metrics/results.ipynb
          - metrics/frobenius.ipynb
          - metrics/bures.ipynb
          - metrics/background.ipynb
          - metrics/fgw.ipynb
          - metrics/subtrees.ipynb
          - metrics/embedding.ipynb
      - section: "Weights"
        contents:
          - weights/base.ipynb
          - weights/linear.ipynb
          - weights/ridge.ipynb
          - weights/kernels.ipynb
          - weights/gram.ipynb
          - weights/forest.ipynb
      - section: "Inference"
        contents:
          - inference/index.ipynb
          - inference/permutations.ipynb
          - inference/association.ipynb
          - inference/groups.ipynb
          - inference/conformal.ipynb
          - inference/effects.ipynb
          - inference/diagnostics.ipynb
      - section: "Chemistry"
        contents:
          - chem/index.ipynb
          - chem/molecules.ipynb
          - chem/mgf.ipynb
          - chem/spectra.ipynb
          - chem/morgan.ipynb
          - chem/identifier.ipynb
      - section: "Data sets"
        contents:
          - datasets/index.ipynb
          - datasets/flights.ipynb
          - datasets/published.ipynb
          - datasets/blocks.ipynb
      - section: "Plots"
        contents:
          - plot/index.ipynb
          - plot/networks.ipynb
          - plot/views.ipynb
      - section: "Inside: Bures-Wasserstein"
        contents:
          - solvers/factors.ipynb
          - solvers/roots.ipynb
          - solvers/laplacians.ipynb
          - solvers/newton.ipynb
          - solvers/stringy.ipynb
          - solvers/nearest.ipynb
          - solvers/bures.ipynb
      - section: "Inside: FGW"
        contents:
          - solvers/transport.ipynb
          - solvers/canonical.ipynb
          - solvers/packs.ipynb
          - solvers/frank_wolfe.ipynb
          - solvers/starts.ipynb
          - solvers/gromov.ipynb
          - solvers/entropic.ipynb
          - solvers/relaxed.ipynb
          - solvers/templates.ipynb
          - solvers/colours.ipynb
          - solvers/annealing.ipynb
      - section: "Inside: the rest"
        contents:
          - columns.ipynb
          - interop.ipynb
          - adjacency.ipynb
          - features.ipynb
          - collection.ipynb
          - covariates.ipynb
          - settings.ipynb
          - metrics/prepared.ipynb
          - metrics/points.ipynb
          - metrics/same_nodes.ipynb
          - metrics/packing.ipynb
          - resources.ipynb
          - work.ipynb
          - solvers/compiled.ipynb
          - thumbnail.ipynb
          - demo.ipynb
          - package.ipynb
          - showdoc.ipynb
