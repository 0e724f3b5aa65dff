"""Caching, threads, random streams, registries and text formatting."""
