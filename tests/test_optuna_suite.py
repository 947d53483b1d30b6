"""The tests that Optuna ships for samplers."""

import pytest
from optuna.testing import pytest_samplers

from bayesopt_kit.integrations.optuna import Sampler


class TestSampler(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(seed=0)
