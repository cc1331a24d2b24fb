"""IR of any of the dialects as text. Only what reads or prints IR loads these modules."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
