"""Where compiled kernels and costly exact values are kept between runs."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "PIPELINE_CACHE"


@functools.cache
def cache_folder() -> Path:
    """$PIPELINE_CACHE or the user's cache folder; failing that, a private temporary one."""
    folder = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("pipeline"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="pipeline-cache-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
