"""Where pyasc programs find queues and buffers."""

from ascpy.language.pipes import TPipe, get_tpipe_ptr
from ascpy.language.queues import TBuf, TQue, TQueBind

__all__ = ["TBuf", "TPipe", "TQue", "TQueBind", "get_tpipe_ptr"]
