"""The Inside the forest tab."""
