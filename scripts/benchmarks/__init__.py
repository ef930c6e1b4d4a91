"""What `scripts/benchmark` measures, and the baselines that it measures against."""
