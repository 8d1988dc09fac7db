import itertools

import numpy as np
import pytest

from fastfruit.kernels.path_loops import closed_path


@pytest.mark.parametrize("seed", range(4))
def test_it_is_the_best_of_all_closed_paths_through_a_clear_place(seed):
    gains = np.random.default_rng(seed).random((8, 3), np.float32)
    gains[[1, 2], 1] += 5

    def total(path):
        return gains[np.arange(8), path].sum() - 0.2 * np.square(path - np.roll(path, 1)).sum()

    assert total(closed_path(gains, 0.2)) == pytest.approx(
        max(map(total, map(np.array, itertools.product(range(3), repeat=8))))
    )
