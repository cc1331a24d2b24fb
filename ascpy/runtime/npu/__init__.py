"""Building with CANN, and launching on an NPU."""
