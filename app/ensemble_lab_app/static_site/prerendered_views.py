"""Views rendered at build time, with which Python takes over from the page's cache without refitting."""

import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.views.common.view_model import RenderedView, ViewRequest

_VIEW_DIRECTORY = "prerendered_views"


def serialize_views(rendered_views: Mapping[ViewRequest, RenderedView]) -> dict[str, bytes]:
    files = {}
    for request, rendered_view in rendered_views.items():
        # A copy has no cached properties, among which `parts` would nearly double the download.
        files[_get_view_path(request)] = pickle.dumps(replace(rendered_view), protocol=4)
    return files


class PrerenderedViewCache(LRUCache):
    """A view cache that falls back on the files that `serialize_views` wrote under `root`."""

    def __init__(self, root: Path, max_bytes: float) -> None:
        super().__init__(max_bytes)
        self._root = root

    def get_item(self, key: object) -> Any:
        rendered_view = super().get_item(key)
        if rendered_view is not None:
            return rendered_view
        path = self._root / _get_view_path(key)
        if not path.exists():
            return None
        return self.put_item(key, pickle.loads(path.read_bytes()))


def _get_view_path(request: object) -> str:
    digest = hashlib.sha256(repr(request).encode()).hexdigest()[:16]
    return f"{_VIEW_DIRECTORY}/{digest}"
