"""Monte Carlo sweeps of card and dice games.

The names in `__init__.pyi` are the whole public interface, and each is imported at its first use.
The modules below are private, and may change.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
