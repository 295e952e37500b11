"""Labelling a folder of Parquet files that no process holds whole, in this process or on Dask's workers."""
