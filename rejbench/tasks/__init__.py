"""Data sets: source files in, Predictions out."""
