"""Runs the parts of a benchmark that the command line names, on one thread."""

import argparse
from collections.abc import Callable

import botorch  # noqa: F401  # Loads the thread pools that are limited below.
import torch
from threadpoolctl import threadpool_limits


def main(*parts: Callable[[], None]) -> None:
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"unknown part: {', '.join(unknown)}")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in names:
            by_name[name]()
