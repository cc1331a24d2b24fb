"""The passes that give each core of a group its part of a kernel."""
