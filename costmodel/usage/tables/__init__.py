"""Readers of rows and columns: CSV, workbooks, Parquet and DataFrames."""
