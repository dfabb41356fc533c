"""Holds `simplify` against published models, and against its peers."""
