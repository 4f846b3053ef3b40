"""Set 16: autograded neural-network exercises on nbgrader."""

__version__ = "0.2.0"
