"""Set 16: autograded neural-network exercises on nbgrader."""
