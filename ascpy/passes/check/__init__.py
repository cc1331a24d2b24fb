"""Passes that refuse a kernel."""
