"""Jinja templates of every emitted file."""
