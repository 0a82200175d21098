"""The experiments of the two papers behind balmer, and of the questions they leave open.

To add one, write a function under `@experiment` and list it in `registry.py`.
"""

from .registry import EXPERIMENTS
from .runner import reproduce

__all__ = ["EXPERIMENTS", "reproduce"]
