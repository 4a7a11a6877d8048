import pytest

from tests.support.github import FakeGitHub, Repository


@pytest.fixture
def github():
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def repo(tmp_path, github, standin):
    return Repository(tmp_path, github, standin)
