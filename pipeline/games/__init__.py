"""The built-in games, one to a file."""
