"""From IR to a C++ tree, which the templates print."""
