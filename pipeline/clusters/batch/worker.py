"""The program of a job of workers: `dask worker`, with private scratch and no HTTP ports."""

import argparse

from distributed.cli import dask_worker

from pipeline.clusters.dask.private_servers import PrivateWorker, private_scratch


def main() -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--local-directory")
    own, others = parser.parse_known_args()
    worker_class = f"{PrivateWorker.__module__}.{PrivateWorker.__name__}"
    with private_scratch(own.local_directory):
        dask_worker.main(["--worker-class", worker_class, "--no-dashboard", *others])


if __name__ == "__main__":
    main()
