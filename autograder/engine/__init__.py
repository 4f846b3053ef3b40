"""Grades one submission, from bytes to a result. It knows no course, SQL or HTML."""
