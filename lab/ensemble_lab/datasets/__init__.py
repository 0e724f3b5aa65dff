"""Datasets: synthetic generators with a known true function, tables and drawings."""
