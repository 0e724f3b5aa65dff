"""Render the controls, the page layout and the contents of dialogs as HTML."""
