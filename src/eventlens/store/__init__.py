"""The store: immutable Parquet files of items, and a SQLite database that lists them."""
