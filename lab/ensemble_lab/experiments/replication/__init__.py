"""Experiments that refit a model on many training sets."""
