"""Readers that list what a corpus holds, as it is distributed."""
