"""`pipeline plot`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.opening import open_with_notes
from pipeline.cli.options import RunArgument, StoreOption
from pipeline.cli.output import note, print_warnings
from pipeline.cli.selecting import DistributionOption, ExperimentOption, MetricOption, WhereOption
from pipeline.errors import InputError

_FORMATS = ("png", "svg", "pdf")


def plot(
    run: RunArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file. Default: NAME.png."
        ),
    ] = None,
    experiment: ExperimentOption = None,
    metric: MetricOption = None,
    where: WhereOption = None,
    distribution: DistributionOption = None,
    store: StoreOption = None,
) -> None:
    """Draw a stored run, in the kind of picture that fits each experiment.

    Examples:

        pipeline plot high-low
        pipeline plot high-low --metric passes -o passes.svg
        pipeline plot high-low --distribution passes --where riffles=7
    """
    format = "png" if output is None else output.suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise InputError(f"cannot tell the format of {output}. End it in .png, .svg or .pdf.")

    from pipeline.report.filters import parse_filter
    from pipeline.report.selection import Selection

    selection = Selection(
        experiments=experiment or (),
        metrics=metric or (),
        distribution=distribution,
        filters=[parse_filter(text) for text in where or ()],
    )
    tree = open_with_notes(run, store)

    from pipeline.report.plots.figure import render
    from pipeline.report.plots.overview import overview, selected_rows
    from pipeline.report.saving import save

    rows = selected_rows(tree, selection)
    panels, is_cut = overview(tree, rows, selection)
    heading = tree.attrs["description"] or tree.attrs["name"]
    content, lacks_letters = render(panels, format, heading=heading)
    path = output or Path(f"{tree.attrs['name']}.png")
    save(path, content)
    print(path)
    if is_cut:
        note(f"Only {len(panels)} panels are shown. Choose others with --experiment or --where.")
    if lacks_letters:
        note(
            "No installed font has all the letters of the labels. An .svg file keeps them as text."
        )
    print_warnings(tree, rows)
