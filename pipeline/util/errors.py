"""The package's exceptions. Each message names the cause and, where there is one, the fix."""


class PipelineError(Exception):
    """The base of every exception that the package raises on purpose."""


class InputError(PipelineError):
    """The request is wrong, such as an unknown run or a bad filter. Nothing was changed."""


class ConfigError(InputError):
    """The config is wrong. The message lists every problem, each with its file and line."""


class StoreError(PipelineError):
    """The store cannot be read or written, is damaged, or is of a newer format."""


class ClusterError(PipelineError):
    """The cluster cannot be reached or started, or its workers cannot do the work."""


class SimulationError(PipelineError):
    """A game or shuffle failed, or broke its contract."""
