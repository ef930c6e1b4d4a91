"""Presentation only: rows as tables, plots, files and an HTML page."""
