import numpy as np
import pytest
from support import CAMERA

from fastfruit import Frame, InputError

COLOR = np.zeros((480, 640, 3), np.uint8)
DEPTH = np.zeros((480, 640), np.uint16)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((None,), "not NoneType"),
        ((COLOR[..., 0],), "H×W×3 uint8"),
        ((COLOR.astype(float),), "float64"),
        ((COLOR[:0],), "0×640×3"),
        ((np.broadcast_to(np.uint8(0), (10_001, 10_001, 3)),), "100 megapixels"),
        ((COLOR, DEPTH), "intrinsics"),
        ((COLOR, DEPTH.astype(np.uint8), CAMERA), "8-bit"),
        ((COLOR, DEPTH[::2, ::2], CAMERA), "align"),
        ((COLOR, COLOR, CAMERA), "one channel"),
    ],
)
def test_unusable_arrays_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Frame(*arguments)
