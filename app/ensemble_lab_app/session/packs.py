"""Packs: compressed archives that a browser reads natively, with static/js/packs.js."""

import gzip
import json
from collections.abc import Mapping


def pack_files(files: Mapping[str, bytes]) -> bytes:
    """Return the gzip of one JSON line of [name, size] pairs, followed by the files' contents."""
    header = json.dumps([[name, len(content)] for name, content in files.items()])
    archive = b"".join([header.encode(), b"\n", *files.values()])
    return gzip.compress(archive, compresslevel=6, mtime=0)
