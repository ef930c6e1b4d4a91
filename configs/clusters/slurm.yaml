# 1,000 cores from Slurm:  pipeline submit CONFIG --cluster configs/clusters/slurm.yaml
system: slurm
jobs: 25                    # kept in the queue; one that ends is replaced
cores: 40                   # for each job, with a worker on each core
memory: 20GB                # for each job: allow 500MB a core
walltime: "04:00:00"
# queue: compute            # the partition
# account: my-project
# interface: ib0            # the network that joins the nodes
# job_script_prologue: [module load python]
# job_extra_directives: [--qos=normal]
