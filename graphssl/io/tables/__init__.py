"""Reading and writing tables: delimited text, workbooks, Parquet, folders of pictures and DataFrames."""
