import numpy as np
import pytest

from fastfruit.methods.learned.backdrop import faded

COLOR = np.full((160, 160, 3), 40, np.uint8)


def scene(hole=0):
    """A leaning tube before a wall, with a stereo shadow, a dropout on it and a leaf in front."""
    depth, own = np.full((160, 160), 0.8, np.float32), np.zeros((160, 160), bool)
    depth[20:140, 65:95] = np.linspace(0.5, 0.62, 120)[:, None]
    depth[20:140, 50:65] = depth[76:84, 76:84] = hole
    depth[50:60, 95:130] = 0.4
    own[20:100, 65:100] = True  # it stops short, and strays onto the wall
    return depth, own


@pytest.mark.parametrize(("hole", "unit_m"), [(0, 0.001), (np.nan, 1), (np.inf, 1)])
def test_only_what_lies_behind_fades(hole, unit_m):
    depth, own = scene(hole)
    pale = faded(COLOR, depth / unit_m, own, 0.05)[..., 0] > 120
    assert not pale[23:137, 68:92].any()
    assert not pale[53:57, 95:125].any()
    assert pale[:, :62].all()
    assert pale[70:, 98:].all()


def test_a_fruit_with_little_depth_is_left_alone():
    depth, own = scene()
    depth[:70] = 0
    assert faded(COLOR, depth, own, 0.05) is None
