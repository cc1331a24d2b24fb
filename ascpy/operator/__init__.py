"""Whole CANN operators: a declaration, its host code, its package, and calling it from Python."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
