"""Lessons, homework and a course's tables: parsing their files and evaluating answers."""
