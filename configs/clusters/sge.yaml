# 64 cores from Grid Engine. slurm.yaml explains the keys.
# It gives a job one core unless a parallel environment is named in job_extra_directives.
system: sge
jobs: 64
cores: 1
memory: 1GB
walltime: "04:00:00"
queue: all.q
