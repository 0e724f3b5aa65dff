"""Convert files, DataFrames and arrays to columns of cells."""
