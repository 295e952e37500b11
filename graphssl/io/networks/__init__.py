"""Files of edges, and the rows that their ids mean."""
