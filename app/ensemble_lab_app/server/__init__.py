"""Hosts a session in Panel: the component, its transport, and the server's routes and hooks."""
