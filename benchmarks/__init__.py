"""Measurements of the toolkit beside its peers; `docs/benchmarks/` gives the methods."""

import os

# Before any library starts its pool: idle threads spin, and would count as a peer's CPU time.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
