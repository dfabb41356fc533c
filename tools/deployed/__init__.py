"""Runs small graphs before and after `convert --target`, one family for each kind of rewrite."""
