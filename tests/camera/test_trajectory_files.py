import numpy as np
import pytest

from fastfruit import InputError, Trajectory
from fastfruit.camera.poses import NoPose
from fastfruit.camera.transforms import rigid

START_NS = 1_403_636_579_750_000_000
EUROC = (
    "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], "
    "v_RS_R_x [m s^-1], v_RS_R_y [m s^-1], v_RS_R_z [m s^-1], b_w_RS_S_x [rad s^-1]"
)
ROSTOPIC = "%time,field.header.seq,field.header.stamp,field.header.frame_id," + ",".join(
    [*(f"field.pose.position.{axis}" for axis in "xyz"), *(f"field.pose.orientation.{axis}" for axis in "xyzw")]
)
XYZ, MM, XYZW, WXYZ = "{x} -0.25 1.5", "{mm} -250 1500", "0 0.6 0 0.8", "0.8 0 0.6 0"
FILES = {  # titles, a line, its separator, and its decimal mark
    "TUM": ("# ground truth\n# timestamp tx ty tz qx qy qz qw", f"{{s}} {XYZ} {XYZW}", " ", "."),
    "w first": ("time,x,y,z,qw,qx,qy,qz", f"{{s}} {XYZ} {WXYZ}", ",", "."),
    "in a comment": ("# Poses as time x y z qw qx qy qz", f"{{s}} {XYZ} {WXYZ}", "  ", "."),
    "a comment on axes": ("# x is right, y is down and z is forward", f"{{s}} {XYZ} {XYZW}", " ", "."),
    "millimetres": ("t,x_mm,y_mm,z_mm,qx,qy,qz,qw", f"{{s}} {MM} {XYZW}", ", ", "."),
    "units apart": ("Time (ms) X (mm) Y (mm) Z (mm) q0 q1 q2 q3", f"{{ms}} {MM} {WXYZ}", " ", "."),
    "camel case": ("rotX,rotY,rotZ,rotW,posX,posY,posZ,timeStamp", f"{XYZW} {XYZ} {{s}}", ",", "."),
    "EuRoC": (EUROC, f"{{ns}} {XYZ} {WXYZ} 9 9 9 9", ",", "."),
    "rostopic": (ROSTOPIC, f"5 {{i}} {{ns}} map {XYZ} {XYZW}", ",", "."),
    "two stamps": ("sec,nanosec,x,y,z,qx,qy,qz,qw", f"1403636579 {{fraction}} {XYZ} {XYZW}", ",", "."),
    "nanoseconds": ("", f"{{ns}} {XYZ} {XYZW}", " ", "."),
    "milliseconds": ("", f"{{ms}} {XYZ} {XYZW}", "\t", "."),
    "German Excel": ("sep=;\nReihe 3;;;\nZeit;x;y;z;qw;qx;qy;qz", f"{{s}} {XYZ} {WXYZ}", ";", ","),
    "decimal commas": ("", f"{{s}} {XYZ} {XYZW}", " ", ","),
    "quoted": ('"t","x","y","z","qx","qy","qz","qw"', f'"{{s}} {XYZ} {XYZW}"', '","', ","),
    "pandas": (",t,x,y,z,qw,qx,qy,qz", f"{{i}} {{s}} {XYZ} {WXYZ}", ",", "."),
    "R": ('"t" "x" "y" "z" "qw" "qx" "qy" "qz"', f'"{{i}}" {{s}} {XYZ} {WXYZ}', " ", "."),
    "an index without titles": ("", f"{{i}} {{s}} {XYZ} {XYZW}", ",", "."),
}


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "poses.csv").write_text(text, encoding, newline="\r\n")
    return Trajectory.load(tmp_path / "poses.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_every_spelling_gives_the_same_poses(tmp_path, name, encoding):
    titles, line, separator, decimal = FILES[name]
    lines = [titles]
    for i in range(3):
        ns = START_NS + i * 100_000_000
        times = {"s": f"{ns // 10**9}.{ns % 10**9}", "ms": ns // 10**6, "ns": ns, "fraction": ns % 10**9}
        lines.append(line.format(i=i, x=i / 10, mm=100 * i, **times).replace(".", decimal).replace(" ", separator))
    poses = load(tmp_path, "\n".join(lines), encoding)
    expected = rigid([0.15, -0.25, 1.5, 0, 0.6, 0, 0.8], "")
    np.testing.assert_allclose(poses.at(START_NS + 150_000_000), expected, atol=1e-9)


def test_nanoseconds_of_a_simulator_are_known_by_their_step(tmp_path):
    poses = load(tmp_path, "0 0 0 0 0 0 0 1\n40000000 1 0 0 0 0 0 1\n80000000" + " nan" * 7)
    assert poses.at(10_000_000)[0, 3] == 0.25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x,y,z,roll,pitch,yaw,grip\n1,0,0,0,0,0,0,1", "no column is titled qx, qy, qz, qw"),
        ("frame,x,y,z,qx,qy,qz,qw\n1,0,0,0,0,0,0,1", "no column is titled time"),
        ("t,x,y,z,qx,qy,qz,qw\n1,5,0,1,0,0,0,0,0,1", "line 2: it has 10 cells"),
        ('t,x_mm,y,z,qx,qy,qz,qw\n1.5,"1,200",0,0,0,0,0,1', "thousands separators"),
        ("1.40364E+18,0,0,0,0,0,0,1\n" * 5, "a spreadsheet rounds"),
        ("1 0 0 0 0 1 0 0 0 0 1 0", "it has 12 cells"),
        ("1 0 0 0 0 0 0 1\n2 0 0", "line 2"),
        ("1,#DIV/0!,0,0,0,0,0,1\n2,0,0,0,0,0,0,1", "line 1: '#DIV/0!'"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def test_frames_and_poses_of_different_clocks_give_both_ranges(tmp_path):
    poses = load(tmp_path, "1700000000 0 0 0 0 0 0 1\n1700000009 0 0 0 0 0 0 1")
    for stamp_s, frames in ((0, "0.0 to 0.0"), (2, "0.0 to 2.0")):
        with pytest.raises(NoPose, match=rf"{frames} s, but the poses 1700000000.0 to 1700000009.0 s; .* one clock"):
            poses.at(stamp_s * 10**9)


def test_a_frame_after_the_last_pose_is_no_other_clock(tmp_path):
    poses = load(tmp_path, "1 0 0 0 0 0 0 1\n1.1 0 0 0 0 0 0 1")
    poses.at(10**9)
    with pytest.raises(NoPose, match="the last pose is 58900 ms older"):
        poses.at(60 * 10**9)
