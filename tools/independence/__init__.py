"""Holds the verdicts on batching and padding against runs."""
