"""Runs students' code in a confined child. Trust ends in `session.py`, where its bytes arrive."""
