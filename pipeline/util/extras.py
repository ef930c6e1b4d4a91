"""Optional dependencies."""

from importlib.util import find_spec

from pipeline.util.errors import InputError

_MODULES = {
    "s3": ("s3fs",),
    "jobqueue": ("dask_jobqueue", "cryptography"),
    "dashboard": ("bokeh",),
    "parquet": ("pyarrow",),
    "netcdf": ("h5netcdf", "h5py"),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raise an error that gives the install command, unless `extra` is installed."""
    missing = [name.replace("_", "-") for name in _MODULES[extra] if find_spec(name) is None]
    if missing:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. Install it with `pip install "
            f"{' '.join(missing)}`, or with `pip install '.[{extra}]'` in a clone."
        )
