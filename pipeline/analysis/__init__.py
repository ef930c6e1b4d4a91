"""The table of results, and the questions that are asked of it: queries, SQL and comparisons."""
