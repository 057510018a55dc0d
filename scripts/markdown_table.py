"""Print a Markdown table row by row, so that a long script shows each result when it is ready."""


def print_header(label_column: str, *numeric_columns: str) -> None:
    """Print the header of a table whose first column is left-aligned and the rest right-aligned."""
    print_row(label_column, *numeric_columns)
    print("|---|" + "--:|" * len(numeric_columns), flush=True)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
