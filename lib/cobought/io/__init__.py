"""Open files, catalog tables and Python objects as a Spark DataFrame of input rows.

The entry points are `opening.open_files`, `opening.open_table` and
`python_objects.to_input_table`. Each returns an `InputTable`.
"""
