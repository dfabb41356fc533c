"""Checks and times `convert --dtype`."""
