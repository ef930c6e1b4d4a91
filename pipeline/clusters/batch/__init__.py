"""All that talks to a batch queue, such as Slurm."""
