"""Passes that choose forms, and shape the IR for emission."""
