"""The store: people, work, deadlines and marks. All SQL is here, and `grades.py` owns each mark."""
