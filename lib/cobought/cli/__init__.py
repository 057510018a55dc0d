"""The command line: argument parsing, the Spark session, progress and the exit status."""
