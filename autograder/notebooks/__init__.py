"""Reads what a student handed in and repairs it against the released notebook. Nothing here runs any code."""
