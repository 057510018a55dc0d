"""A store of Parquet directories, which commits a run by renaming."""
