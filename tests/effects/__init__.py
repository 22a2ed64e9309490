"""Every input of every cloud, changed and removed again."""
