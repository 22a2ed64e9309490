"""The proof of draining."""
