"""Animations: groups of cards that can be played, paused and stepped through."""
