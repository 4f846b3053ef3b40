"""From `assignments/` to what students get, and the proof that its checks mark rightly."""
