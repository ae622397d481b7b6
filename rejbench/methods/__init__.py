"""Rejection methods. See docs/methods.md."""

from typing import TYPE_CHECKING, Any

from rejbench.errors import NotApplicable
from rejbench.methods.contract import check_method
from rejbench.methods.interface import Method

if TYPE_CHECKING:
    from rejbench.methods.network import NetworkMethod

__all__ = ["Method", "NetworkMethod", "NotApplicable", "check_method"]


def __getattr__(name: str) -> Any:
    if name == "NetworkMethod":  # on demand, since it loads torch
        from rejbench.methods.network import NetworkMethod

        return NetworkMethod
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
