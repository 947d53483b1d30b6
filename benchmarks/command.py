"""Runs the parts of a benchmark that the command line names."""

import argparse
from collections.abc import Callable, Collection


def chosen(parts: Collection[str]) -> list[str]:
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    return names


def main(*parts: Callable[[], None]) -> None:
    by_name = {part.__name__: part for part in parts}
    for name in chosen(by_name):
        by_name[name]()
