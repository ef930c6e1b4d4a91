"""All that talks to dask: its clients, its local clusters and its workers."""
