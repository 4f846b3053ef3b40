"""Draws results as pages and notebooks. Nothing here knows how grading is done."""
