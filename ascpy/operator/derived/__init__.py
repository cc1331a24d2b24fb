"""Operators whose host code the compiler derives from one function."""
