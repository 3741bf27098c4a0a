"""Machine fault diagnosis from vibration, as scikit-learn estimators."""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# A star import gives the classes only: `io` and `signal` would shadow Python's.
__all__ = [name for name in __all__ if name[0].isupper()]
