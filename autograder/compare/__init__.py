"""Kinds of value, comparing, diagnosis and the self-check: all that a release carries.

These modules are joined into the one `selfcheck.py` that lies beside a released notebook. So they
need only numpy and a student's Python, import from each other by name, and share one namespace.
"""
