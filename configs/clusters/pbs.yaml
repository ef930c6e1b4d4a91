# 256 cores from PBS. slurm.yaml explains the keys.
system: pbs
jobs: 8
cores: 32
memory: 16GB
walltime: "04:00:00"
queue: workq
