"""Gives a set of text the same order in every process that plays a user's game.

Python seeds the hash of text anew for each process, unless its environment says otherwise.
"""

import os
import subprocess
import sys

FIXED_HASHES = {"PYTHONHASHSEED": "0"}


def restart_with_fixed_hashes() -> None:
    """Run this process's command again in its place, unless its hashes are fixed already."""
    if FIXED_HASHES.items() <= os.environ.items():
        return
    command, environment = [sys.executable, *sys.orig_argv[1:]], os.environ | FIXED_HASHES
    if sys.platform == "win32":  # There, `exec` gives the prompt back before the command ends.
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
