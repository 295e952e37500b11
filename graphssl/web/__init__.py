"""The labelling page: a local server around a workbench, and in `static/` the page that it serves."""
