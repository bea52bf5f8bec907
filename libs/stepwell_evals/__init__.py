"""Cases, and how runs are scored against them."""
