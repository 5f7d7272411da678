project:
  type: website
  output-dir: _docs

format:
  html:
    # With these two settings, text and maths need nothing from other hosts.
    theme: default
    html-math-method: mathml
    css: styles.css
    toc: true
    grid:
      body-width: 900px
      margin-width: 200px
    code-overflow: wrap

website:
  search: true
  page-navigation: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
