"""From a loaded assignment to release/ and solutions/, and the proof that it marks rightly."""
