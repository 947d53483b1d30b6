"""A study in plain words: what to use, whether to go on, and which ranges to widen."""

from bayesopt_kit.advice.summary import Summary, glance, summarise

__all__ = ["Summary", "glance", "summarise"]
