"""Makes the table of operator schemas that the binary carries."""
