"""Takes documents in, and finds passages of them."""
