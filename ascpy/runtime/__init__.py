"""Building emitted C++ and launching it."""
