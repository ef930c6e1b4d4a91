"""The `pipeline` command. Commands import what is heavy only when they run."""

from pipeline.cli.app import main

__all__ = ["main"]
