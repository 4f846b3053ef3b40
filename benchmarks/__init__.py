"""Times Set 16 against stock nbgrader. Run `python -m benchmarks --help`."""
