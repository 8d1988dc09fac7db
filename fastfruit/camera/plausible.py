"""Whether a camera's intrinsics can be those of its image size."""

from fastfruit.camera.model import Camera

OFF_CENTER = 0.08  # of the image: the most that a real principal point lies from the middle
# A nearby mode shows by a smaller offset on both axes, which ends at that mode's own middle.
OFF_ON_BOTH_AXES, AT_THE_MIDDLE = 0.05, 0.015
_MODES = (
    *((320, 240), (424, 240), (480, 270), (640, 360), (640, 400), (640, 480), (672, 376), (848, 480), (960, 540)),
    *((1024, 768), (1280, 720), (1280, 800), (1280, 960), (1920, 1080), (1920, 1440), (2048, 1536), (2208, 1242)),
    *((2560, 1440), (3840, 2160), (4096, 3072)),
)
# The narrow depth modes of the Azure Kinect and the Femto are cut from above the middle of their sensor.
_MIDDLES = {(640, 576): (320.0, 332.0), (320, 288): (160.0, 166.0)}


def wrong_mode(camera: Camera) -> str:
    """Why the intrinsics seem to be of another image size, and the remedy; or "" if they suit this one."""
    size = camera.width, camera.height
    offsets = _offsets(camera, size)
    if camera.cropped or (max(offsets) <= OFF_CENTER and min(offsets) <= OFF_ON_BOTH_AXES):
        return ""
    nearest = min(_MODES, key=lambda mode: max(_offsets(camera, mode)))
    is_known = max(_offsets(camera, nearest)) < AT_THE_MIDDLE
    if max(offsets) <= OFF_CENTER and not is_known:
        return ""
    other = f"{nearest[0]}×{nearest[1]}" if is_known else "another size"
    return (
        f"the principal point ({camera.cx:.0f}, {camera.cy:.0f}) does not suit {size[0]}×{size[1]}, so the intrinsics "
        f'seem to be for {other}; give those of this size, or add "cropped": true to the camera file if the image '
        "was cut from a larger one"
    )


def _offsets(camera: Camera, size: tuple[int, int]) -> tuple[float, float]:
    """From the middle of an image of this size, as fractions of it."""
    x, y = _MIDDLES.get(size, (size[0] / 2, size[1] / 2))
    return abs(camera.cx - x) / size[0], abs(camera.cy - y) / size[1]
