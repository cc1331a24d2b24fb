"""Where pyasc programs find queues and buffers."""

from ascpy.language.pipes import TBuf, TPipe, TQue, TQueBind, get_tpipe_ptr

__all__ = ["TBuf", "TPipe", "TQue", "TQueBind", "get_tpipe_ptr"]
