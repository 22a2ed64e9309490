"""The test harness, which tests/README.md describes."""
