"""Seeded random lifecycles under faults. docs/testing.md says what they must leave behind."""
