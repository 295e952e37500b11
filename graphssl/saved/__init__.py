"""Saved models: teaching a compact student, its file, and predicting new rows with it."""

NEEDS_EDGES = (
    "A model of a network cannot be saved, since it needs a row's edges to label it. To save a model of the nodes' "
    "features alone, fit without the edges."
)
