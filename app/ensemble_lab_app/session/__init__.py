"""The session of one client: its settings, the actions it sends, and the messages it receives."""
