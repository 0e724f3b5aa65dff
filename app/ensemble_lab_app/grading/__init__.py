"""Validation of a course's steps (`ensemble-lab check`) and grading of homework (`ensemble-lab mark`)."""
