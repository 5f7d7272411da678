project:
  output-dir: _docs

website:
  title: "graphot"
  site-url: "/"
  description: "Predict graphs as optimal-transport barycenters"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
