import pytest

import fiber
from tests.fiber.cameras import RIG, SQUARE, save


@pytest.fixture(scope="session")
def board_pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    return [
        save(folder / f"{seed}.jpg", pose.photograph(board=True, seed=seed))
        for seed, pose in enumerate(RIG.around())
    ]


@pytest.fixture(scope="session")
def camera(board_pictures):
    return fiber.calibrate(board_pictures, square=SQUARE)
