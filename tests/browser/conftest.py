import pytest

from tests.support.chromium import serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(home := tmp_path_factory.mktemp("served")) as url:
        yield url, home
