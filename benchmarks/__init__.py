"""Measurements of the toolkit beside its peers; `docs/benchmarks.md` gives the methods."""
