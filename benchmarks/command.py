"""Runs the parts of a benchmark that the command line names."""

import argparse
from collections.abc import Callable


def main(*parts: Callable[[], None]) -> None:
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"unknown part: {', '.join(unknown)}")
    for name in names:
        by_name[name]()
