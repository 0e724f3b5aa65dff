"""Runs a session's jobs, either inline or on a pool of workers."""
