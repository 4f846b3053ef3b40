"""Submissions as students really hand them in, each with the verdict that it must get."""
