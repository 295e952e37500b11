"""What an earlier run wrote in a table: its columns, its predictions and its audit."""
