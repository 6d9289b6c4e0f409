"""Files with a row for each text: CSV, TSV, JSON, Parquet and LCSTS."""
