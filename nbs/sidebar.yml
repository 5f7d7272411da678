website:
  sidebar:
    contents:
      - index.ipynb
      - section: "Tutorials"
        contents:
          - tutorials/mobility.ipynb
          - tutorials/connectomes.ipynb
          - tutorials/surveys.ipynb
          - tutorials/spectra.ipynb
          - tutorials/matching.ipynb
          - tutorials/molecules.ipynb
      - section: "Theory"
        contents:
          - theory/frechet.ipynb
          - theory/bures.ipynb
          - theory/fgw.ipynb
          - theory/learning.ipynb
          - theory/tests.ipynb
      - section: "Guides"
        contents:
          - guides/choosing.ipynb
          - guides/switching.ipynb
          - guides/own_metric.ipynb
          - guides/cluster.ipynb
      - section: "Experiments"
        contents:
          - experiments/defaults.ipynb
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
      - reference.ipynb
      - section: "Graphs"
        contents:
          - graph/core.ipynb
          - graph/tables.ipynb
          - graph/signals.ipynb
          - geometry.ipynb
      - section: "Models"
        contents:
          - models/regressor.ipynb
          - models/neural.ipynb
          - models/layers.ipynb
          - models/templates.ipynb
          - models/training.ipynb
          - models/components.ipynb
          - models/clusters.ipynb
          - models/scoring.ipynb
          - models/ranking.ipynb
          - models/storage.ipynb
          - models/base.ipynb
      - section: "Metrics"
        contents:
          - metrics/base.ipynb
          - metrics/results.ipynb
          - metrics/edges.ipynb
          - metrics/frobenius.ipynb
          - metrics/bures.ipynb
          - metrics/background.ipynb
          - metrics/covariance.ipynb
          - metrics/fgw.ipynb
          - metrics/subtrees.ipynb
          - metrics/embedding.ipynb
      - section: "Weights"
        contents:
          - weights/base.ipynb
          - weights/learned.ipynb
          - weights/likelihood.ipynb
          - weights/learned_inputs.ipynb
          - weights/linear.ipynb
          - weights/ridge.ipynb
          - weights/kernels.ipynb
          - weights/gram.ipynb
          - weights/kernel_solve.ipynb
          - weights/forest.ipynb
      - section: "Inference"
        contents:
          - inference/index.ipynb
          - inference/dependence.ipynb
          - inference/association.ipynb
          - inference/groups.ipynb
          - inference/conformal.ipynb
          - inference/effects.ipynb
          - inference/corrections.ipynb
          - inference/diagnostics.ipynb
      - section: "Chemistry"
        contents:
          - chem/index.ipynb
          - chem/molecules.ipynb
          - chem/reading.ipynb
          - chem/merging.ipynb
          - chem/library.ipynb
          - chem/fragments.ipynb
          - chem/spectra.ipynb
          - chem/morgan.ipynb
          - chem/identifier.ipynb
      - section: "Data sets"
        contents:
          - datasets/index.ipynb
          - datasets/flights.ipynb
          - datasets/published.ipynb
          - datasets/massbank.ipynb
          - datasets/tu.ipynb
          - datasets/blocks.ipynb
      - section: "Plots"
        contents:
          - plot/index.ipynb
          - plot/networks.ipynb
          - plot/views.ipynb
          - plot/effects.ipynb
          - plot/spectra.ipynb
      - section: "Inside: Bures-Wasserstein"
        contents:
          - solvers/laplacians.ipynb
          - solvers/bures/factors.ipynb
          - solvers/bures/roots.ipynb
          - solvers/bures/sampled.ipynb
          - solvers/bures/dual.ipynb
          - solvers/bures/primal.ipynb
          - solvers/bures/projection.ipynb
          - solvers/bures/barycenter.ipynb
      - section: "Inside: FGW"
        contents:
          - solvers/colours.ipynb
          - solvers/canonical.ipynb
          - solvers/batches.ipynb
          - solvers/fgw/transport.ipynb
          - solvers/fgw/problem.ipynb
          - solvers/fgw/frank_wolfe.ipynb
          - solvers/fgw/starts.ipynb
          - solvers/fgw/pairs.ipynb
          - solvers/fgw/entropic.ipynb
          - solvers/fgw/space.ipynb
          - solvers/fgw/barycenter.ipynb
          - solvers/fgw/templates.ipynb
      - section: "Inside: subtrees"
        contents:
          - solvers/overlaps.ipynb
          - solvers/subtrees/histograms.ipynb
          - solvers/subtrees/annealing.ipynb
      - section: "Inside: inference"
        contents:
          - inference/design.ipynb
          - inference/noise.ipynb
          - inference/resampling.ipynb
          - inference/significance.ipynb
          - inference/column_tests.ipynb
      - section: "Inside: metrics"
        contents:
          - metrics/prepared.ipynb
          - metrics/custom.ipynb
          - metrics/same_nodes.ipynb
          - metrics/laplacians.ipynb
          - metrics/points.ipynb
          - metrics/batching.ipynb
          - solvers/scaling.ipynb
          - metrics/coordinates.ipynb
      - section: "Inside: input"
        contents:
          - inputs/columns.ipynb
          - inputs/frames.ipynb
          - inputs/column_kinds.ipynb
          - inputs/covariates.ipynb
          - inputs/blocks.ipynb
          - inputs/parameters.ipynb
          - features.ipynb
          - graph/index.ipynb
          - graph/adjacency.ipynb
          - graph/edge_labels.ipynb
          - graph/interop.ipynb
          - graph/pyg.ipynb
          - graph/collection.ipynb
          - graph/thumbnail.ipynb
      - section: "Inside: runtime"
        contents:
          - runtime/types.ipynb
          - runtime/linking.ipynb
          - runtime/compiled.ipynb
          - solvers/arrays.ipynb
          - runtime/resources.ipynb
          - runtime/work.ipynb
          - runtime/sampling.ipynb
          - runtime/estimator.ipynb
          - models/plain_data.ipynb
          - demo.ipynb
          - package.ipynb
          - showdoc.ipynb
