"""Stored runs as rows, tables, plots, files and an HTML page."""
