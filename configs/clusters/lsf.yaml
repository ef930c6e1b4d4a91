# 256 cores from LSF. slurm.yaml explains the keys.
system: lsf
jobs: 16
cores: 16
memory: 8GB
walltime: "04:00:00"
queue: normal
options: {lsf_units: mb}    # any other argument of dask-jobqueue's job class
