"""Makes the profiles of the targets from small probe models and published tables, and scores them."""
