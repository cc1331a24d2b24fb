"""What a profile holds, and the ways to show it."""
