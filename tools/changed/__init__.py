"""Holds `diff` against models in which one thing is changed and everything is renamed."""
