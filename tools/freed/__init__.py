"""Holds what `free` writes against runs of the original, and against exports at other sizes."""
