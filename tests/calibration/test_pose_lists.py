import numpy as np
import pytest

from fastfruit import InputError
from fastfruit.calibration.pose_lists import read_pose_list
from fastfruit.camera.transforms import rigid

POSES = [rigid([0.5, -0.25, 1, 0, 0.6, 0, 0.8], "first"), rigid([1, 2, 3, 0.8, 0, 0, 0.6], "second")]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0.5 -0.25 1 0 0.6 0 0.8\n1 2 3 0.8 0 0 0.6", ""),
        ("# These are the poses of our arm\n\n.5 -.25 1 0 .6 0 .8  # first\r\n\r\n1 2 3 .8 0 0 .6\r\n", ""),
        ("1700000000 0.5 -0.25 1 0 0.6 0 0.8\n1700000000 1 2 3 0.8 0 0 0.6\n", ""),
        ("\ufeffx,y,z,qx,qy,qz,qw\n0.5,-0.25,1,0,0.6,0,0.8\n1,2,3,0.8,0,0,0.6\n", ""),
        ("# x y z qw qx qy qz\n0.5 -0.25 1 0.8 0 0.6 0\n1 2 3 0.6 0.8 0 0\n", ""),
        ("index;x (mm);y (mm);z (mm);qx;qy;qz;qw\n1;500;-250;1000;0;0,6;0;0,8\n2;1000;2000;3000;0,8;0;0;0,6\n", ""),
        ("a.png 0.5 -0.25 1 0 0.6 0 0.8\nC:\\shots\\b.JPG 1 2 3 0.8 0 0 0.6\n", "ab"),
        ("x,y,z,qx,qy,qz,qw,image\n0.5,-0.25,1,0,0.6,0,0.8,a.png\n1,2,3,0.8,0,0,0.6,b.png\n", "ab"),
    ],
)
def test_a_list_as_users_write_it(tmp_path, text, names):
    (tmp_path / "poses.csv").write_bytes(text.encode())
    found_names, poses = zip(*read_pose_list(tmp_path / "poses.csv"), strict=True)
    assert "".join(found_names) == names
    np.testing.assert_allclose(poses, POSES, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "poses.csv: .*empty; a line is: x y z"),
        ("1 2 3 0 0 3.14\n", "poses.csv, line 1: it has 6 numbers"),
        ("1 2 3 0 0 0 1\n\n1 2 3 0 0 1\n", "poses.csv, line 3: it has 6 numbers"),
        ("1 2 3 0 0 0 1\n\n1 2 3 0 0 1 1\n", "poses.csv, line 3: .*not of unit length"),
        ("1 2 3 0 0 0 1\nerror\n", "poses.csv, line 2: it is no pose"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, cause):
    (tmp_path / "poses.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_pose_list(tmp_path / "poses.csv")
