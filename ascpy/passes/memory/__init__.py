"""Passes that plan UB."""
