"""The places where tasks are played: this machine, a dask scheduler, a batch system."""
