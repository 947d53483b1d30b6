import pytest

import bayesopt_kit as bk

# Every optimizer that searches a space. Each must pass the contract suite.
SEARCHERS = [
    bk.RandomSearch,
]


@pytest.fixture(params=SEARCHERS, ids=lambda kind: kind.__name__)
def searcher(request):
    return request.param
