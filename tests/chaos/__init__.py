"""Seeded random lifecycles under faults. docs/chaos.md says what they must leave behind."""
