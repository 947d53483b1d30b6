"""What advice and plots are made from. It sees a study only through its public interface."""

from bayesopt_kit.analysis.results import Analysis, Outcome, Readable

__all__ = ["Analysis", "Outcome", "Readable"]
