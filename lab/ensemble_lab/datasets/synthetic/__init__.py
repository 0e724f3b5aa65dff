"""Data generators whose true function is known."""
