"""What pyproject.toml declares is what the package imports. `.ci/install` tries real installs."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

from bayesopt_kit.extras import needing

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


@pytest.mark.parametrize("requirement", ["numpy>=2.100", "numpy>=100", "no-such-package>=1"])
def test_an_extra_that_is_old_or_missing_gives_its_command(requirement):
    command = re.escape(f"Magic needs: pip install '{requirement}'")
    with pytest.raises(ImportError, match=command), needing(requirement, "Magic"):
        pytest.fail("the import was tried")


def test_an_extra_that_is_new_enough_is_imported():
    imported = []
    for requirement in ("numpy>=1.26", "numpy>=2", "numpy"):
        with needing(requirement, "Magic"):
            imported.append(requirement)
    assert len(imported) == 3
