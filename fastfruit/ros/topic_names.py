"""What an image topic's name suggests. Its messages have the last word."""

import re

TRANSPORTS = ("", "compressedDepth", "zstd", "compressed")  # best first: the last may lose detail
_OTHER = "infra|infrared|ir|confidence|disparity|temperature|mask|segmentation|labels|colorized"


def untransported(topic: str) -> str:
    base, _, last = topic.rpartition("/")
    return base if last in TRANSPORTS else topic


def transport_rank(topic: str) -> int:
    return TRANSPORTS.index(topic[len(untransported(topic)) + 1 :])


def folder_of(topic: str) -> str:
    return untransported(topic).rpartition("/")[0]


def shared_folders(first: str, second: str) -> tuple[str, ...]:
    pairs = list(zip(folder_of(first).split("/"), folder_of(second).split("/"), strict=False))
    count = next((number for number, (one, other) in enumerate(pairs) if one != other), len(pairs))
    return tuple(name for name, _ in pairs[:count])


def says(topic: str, words: str, *, parts: int = 2) -> bool:
    """In the stream's name and the image's, without the camera's, which may hold any word."""
    return bool(re.search(f"(?<![a-z])({words})(?![a-z])", "/".join(untransported(topic).lower().split("/")[-parts:])))


def says_rectified(topic: str) -> bool:
    return says(topic, "rect|rectified|undistorted", parts=1) or folder_of(topic).endswith("/rect")


def says_raw(topic: str) -> bool:
    return says(topic, "raw", parts=1) or folder_of(topic).endswith("/raw")


def says_aligned(topic: str) -> bool:
    return says(topic, "aligned|registered|depth_to_rgb|depth_to_color", parts=3)


def says_grey(topic: str) -> bool:
    return says(topic, "mono|gray|grey|fisheye") or "/gray/" in topic


def says_other(topic: str) -> bool:
    """Neither colour nor depth, or one of them that was moved into another sensor's view."""
    return says(topic, _OTHER) or says(topic, "(rgb|color)_to_depth|color_aligned_to_depth")


def says_depth(topic: str) -> bool:
    named = says(topic, "depth|depthmap|depthimage") or untransported(topic).endswith("/stereo/image_raw")  # an OAK's
    return named and (says(topic, "depth", parts=1) or not says(topic, "color|rgb", parts=1))


def color_rank(topic: str) -> tuple[bool, ...]:
    """Lowest for a camera's main colour image."""
    folder = folder_of(topic).rpartition("/")[2]
    return (
        says(topic, "preview|passthrough|stereo|debug|dbg"),
        not says(topic, "colou?r|rgb", parts=3),
        not re.search("/(colou?r|rgb)/", topic),
        bool(re.search("/(left|right)/colou?r/(rect|raw)/", topic)),  # a ZED has rgb/color/rect too
        folder == "raw" or folder.endswith("_raw"),
    )
