"""Launching on the CPU model."""
