"""From the columns of one or more files to features."""
