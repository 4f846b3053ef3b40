"""What each `set16` command does and prints. `cli.py` imports a module of this package only when it is called."""
