"""What pyproject.toml declares is what the package imports. `.ci/install` tries real installs."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
FEATURES = ("plots", "postgresql", "sklearn", "optuna")


def distribution(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_the_packages_that_are_imported():
    graph = grimp.build_graph("bayesopt_kit", include_external_packages=True, cache_dir=None)
    modules = {name.partition(".")[0] for name in graph.modules} - sys.stdlib_module_names
    providers = packages_distributions()
    imported = {distribution(providers[name][0]) for name in modules - {"bayesopt_kit"}}
    optional = [line for extra in FEATURES for line in PROJECT["optional-dependencies"][extra]]
    assert imported == set(map(distribution, PROJECT["dependencies"] + optional))
