"""A store of Delta or Iceberg tables, which commits a run by writing its metadata row."""
