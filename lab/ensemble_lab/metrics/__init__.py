"""Scores and statistics, computed from arrays of predictions."""
