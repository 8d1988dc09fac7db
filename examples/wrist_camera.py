"""Saves shots for `fastfruit calibrate`, and checks its result on an apple. See docs/wrist-camera.md.

A shot is a frame, and the 4×4 `base_from_flange` at which the arm stood still for it.
"""

from collections.abc import Iterable
from pathlib import Path

import cv2
import msgspec
import numpy as np
from numpy.typing import ArrayLike

import fastfruit
from fastfruit.camera.transforms import quaternions_of, rigid

Shot = tuple[fastfruit.Frame, np.ndarray]


def save_shots(shots: Iterable[Shot], folder: Path) -> None:
    """In a new folder, as a set with a poses.txt."""
    folder.mkdir()
    (folder / "color").mkdir()
    with (folder / "poses.txt").open("w") as poses:
        for number, (frame, base_from_flange) in enumerate(shots):
            (folder / "camera.json").write_bytes(msgspec.json.encode(frame.camera))
            cv2.imencode(".png", frame.color)[1].tofile(folder / f"color/{number}.png")
            if frame.depth is not None:
                (folder / "depth").mkdir(exist_ok=True)
                np.save(folder / f"depth/{number}.npy", frame.depth)
            quaternion = quaternions_of(base_from_flange[None, :3, :3])[0]
            print(f"{number}.png", *base_from_flange[:3, 3], *quaternion, file=poses)


def still_apple_spread_mm(shots: Iterable[Shot], flange_from_camera: ArrayLike) -> float:
    """How far the apple nearest to the middle of each image seems to move between the shots."""
    pipeline, centers_m, mount = fastfruit.Pipeline(), [], rigid(flange_from_camera, "flange_from_camera")
    for frame, base_from_flange in shots:
        robot = fastfruit.RobotFrame(base_frame="base", base_from_camera=base_from_flange @ mount)
        fruits = [fruit for fruit in robot.update(frame, pipeline.process(frame)).fruits if fruit.center_m]
        centers_m.append(min(fruits, key=lambda fruit: np.hypot(*fruit.center_m[:2])).center_base_m)
    return 1000 * float(np.linalg.norm(centers_m - np.mean(centers_m, axis=0), axis=1).max())
