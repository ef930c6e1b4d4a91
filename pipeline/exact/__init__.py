"""Closed forms and exact laws. Nothing here samples."""
