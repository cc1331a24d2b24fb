"""Building C++ for the host, through the cache."""
