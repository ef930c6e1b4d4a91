"""From counts to estimates and intervals."""
