import pytest

from support.story import Story


@pytest.fixture
def story(modelled, endpoint):
    return Story(modelled, endpoint)
