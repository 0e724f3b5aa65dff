"""The page and the command line of Ensemble Lab."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemble_lab_app.server.component import Lab

__all__ = ["Lab"]


def __getattr__(name: str) -> Any:
    """`Lab` brings Panel, which workers and most commands never need."""
    if name != "Lab":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ensemble_lab_app.server.component import Lab

    return Lab
