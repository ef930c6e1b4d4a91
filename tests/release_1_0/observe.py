"""What a user's programs can see of whichever release is installed, as JSON on standard output.

`expected.json` is what release 1.0 printed for `PYTHONPATH=site python observe.py STORE`.
"""

import json
import subprocess
import sys
from pathlib import Path

import typer.main

import pipeline
from pipeline.cli.app import app

UPGRADE_STEPS = (
    "--set=experiments.positions.game.mixing.statistics=classic",
    "--set=experiments.shuffles.game={mixing: {statistics: classic}}",
)
"""What the changelog tells the author of this config to write, to keep its counts."""


def printed(*arguments):
    command = [sys.executable, "-m", "pipeline", *arguments, "--store", sys.argv[1]]
    lines = subprocess.check_output([*command, "--format", "csv"], encoding="utf-8")
    return lines.splitlines()


def observe():
    config = str(Path(__file__).with_name("everything.yaml"))
    rows = printed("run", config, "--workers", "1", *UPGRADE_STEPS)
    tree = pipeline.open_run("everything", sys.argv[1])
    others = {
        "distribution": ("query", "everything", "--distribution", "matches", "--limit", "1"),
        "compare": ("compare", "everything", "--across", "riffles", "--experiment", "guess"),
        "plan": ("plan", config),
        "ls": ("ls",),
        "status": ("status",),
    }
    return {
        "rows": rows,
        "columns": {name: printed(*arguments)[0] for name, arguments in others.items()},
        "cells": {
            f"{group}/{name}": json.dumps(variable.to_numpy().tolist())
            for group, node in sorted(tree.children.items())
            for name, variable in sorted(node.data_vars.items())
            if name.endswith("_counts") or name in ("cell_key", "trials", "stop_reason")
        },
        "rule_sets": {
            name: json.dumps(tree[name].attrs["rule_sets"]) for name in ("match", "own_batch")
        },
        "names": sorted(
            [
                *(f"pipeline.{name}" for name in pipeline.__all__),
                *(f"{node.path} has {name}" for node in tree.subtree for name in node.attrs),
                *(f"{node.path}/{name}" for node in tree.subtree for name in node.variables),
                *(
                    f"pipeline {name} {option}"
                    for name, command in typer.main.get_command(app).commands.items()
                    for parameter in command.params
                    for option in parameter.opts
                ),
            ]
        ),
    }


if __name__ == "__main__":
    print(json.dumps(observe(), indent=0))
