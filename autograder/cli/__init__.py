"""The `set16` command. It parses, calls an operation and shows what that returns."""
