"""The built-in shuffles, one family to a file."""
