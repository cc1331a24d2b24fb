"""Passes on tile loops."""
