"""Turns a repaired notebook into marks. It runs on the trusted side, and drives the sandbox."""
