"""What an instructor does. Each is written once, returns data, and serves both front doors."""
