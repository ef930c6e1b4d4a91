"""`pipeline export`."""

from typing import Annotated

import typer

from pipeline.cli.inputs import open_with_notes
from pipeline.cli.options import DistributionOption, RunArgument, StoreOption
from pipeline.cli.output import note


def export(
    run: RunArgument,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A path ending in .csv, .parquet, .nc or .zarr.")
    ],
    distribution: DistributionOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    store: StoreOption = None,
) -> None:
    """Write a run to a file for other tools. The extension picks the format.

    CSV and Parquet hold the rows that `query` prints, at full precision.
    netCDF (.nc) and zarr hold the whole dataset with its counts, a group for
    each experiment. In netCDF, attributes that are lists or mappings become
    JSON text. Parquet and netCDF need the extras of those names.

    Examples:

        pipeline export high-low high-low.csv
        pipeline export high-low passes.parquet --distribution passes
        pipeline export high-low high-low.nc --force
    """
    from pipeline.reports.export import export_run

    export_run(open_with_notes(run, store), file, distribution=distribution, force=force)
    note(f"Wrote {file}")
