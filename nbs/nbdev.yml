project:
  output-dir: _docs

website:
  title: "graphot"
  description: "Predict graphs as optimal-transport barycenters"
