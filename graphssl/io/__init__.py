"""Tables, GraphML and the graph database."""

RECORD = "graphssl"
"""The name of the column in which every output says what was written in each row."""
