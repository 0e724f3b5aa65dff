"""The lab as a directory for any static host, with Python in a web worker."""
