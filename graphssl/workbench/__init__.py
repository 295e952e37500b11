"""A table with its labels and its model."""
