"""The label column of a file: reading its cells, and writing labels back in their form."""
