"""Pure functions from results and marks to pages, notebooks, tables and sentences."""
