"""The matplotlib backend, which draws every file. Lengths are in points. Use it through `plotting.export`."""
