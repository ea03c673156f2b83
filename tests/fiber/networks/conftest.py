import pytest

import fiber


@pytest.fixture(scope="session")
def attnorm():
    return fiber.load_network("attnorm_dhn", device="cpu")
