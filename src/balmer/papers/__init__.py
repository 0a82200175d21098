"""The experiments of the two papers behind balmer, and of the questions they leave open.

To add one, write a function under `@experiment` and list it in `registry.py`.
"""

from balmer.papers.registry import EXPERIMENTS
from balmer.papers.runner import reproduce

__all__ = ["EXPERIMENTS", "reproduce"]
