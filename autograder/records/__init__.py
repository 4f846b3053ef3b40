"""What a course keeps: nbgrader's gradebook, the stored results, and each student's standing."""
