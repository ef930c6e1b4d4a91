"""What a cell simulates, the key that names it, and how its trials are played and counted."""
