"""Runs students' code in a confined child process. Trust ends in `session.py`, where the child's bytes arrive."""
