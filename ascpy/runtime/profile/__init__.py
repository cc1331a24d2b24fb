"""`asc.profile()`: what it records, and the ways to show it."""
