"""Reads what a student handed in, and repairs it against the release. It runs no code."""
