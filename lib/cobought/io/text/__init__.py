"""Readers for delimited text, ragged text and workbooks."""
