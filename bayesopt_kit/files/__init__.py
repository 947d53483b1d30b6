"""Trials to and from CSV files."""

from bayesopt_kit.files.exporting import export_csv
from bayesopt_kit.files.importing import Imported, import_csv

__all__ = ["Imported", "export_csv", "import_csv"]
