"""Monte Carlo sweeps of card and dice games."""
