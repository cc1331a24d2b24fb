"""Passes that order the pipes."""
