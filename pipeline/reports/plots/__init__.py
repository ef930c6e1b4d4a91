"""Pictures of a run. `choice` picks the panels, and `figure` sets them on a page."""

import os

from pipeline.util.cache import cache_folder

# Matplotlib reads this as it is imported. Left to itself, it complains if home is read-only.
os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
