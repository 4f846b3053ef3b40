"""Stock nbgrader's commands and Formgrader, as a second front door to the same operations."""
