"""The experiments (compare, decompose, sweep, importance, grow), their configurations and results."""
