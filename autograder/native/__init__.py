"""Gives stock nbgrader's commands, and Formgrader, the same engine as `set16`."""
