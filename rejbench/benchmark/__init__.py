"""Runs and statistics, ending in long tables."""
