"""Grades a class: one function from bytes to a result, mapped over the submissions, and one writer."""
