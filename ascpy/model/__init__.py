"""The C++ sources of the CPU model."""
