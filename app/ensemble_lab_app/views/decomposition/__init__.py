"""The Bias and variance tab."""
