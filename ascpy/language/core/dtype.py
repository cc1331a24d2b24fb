"""Where pyasc programs find dtypes."""

from ascpy.language import named_dtypes
from ascpy.language.named_dtypes import *  # noqa: F403

KnownTypes = named_dtypes
