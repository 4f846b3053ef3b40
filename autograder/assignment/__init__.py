"""Loads an assignment from its source. Nothing here writes."""
