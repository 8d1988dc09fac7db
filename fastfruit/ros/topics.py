"""Chooses a camera's topics from those on offer."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fastfruit.errors import InputError

IMAGE, COMPRESSED, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
_NOT_COLOR = re.compile(r"(?<![a-z])(infra\d*|ir|confidence|disparity|mono|gray|temperature|fisheye\d*)(?![a-z])")
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|theora|zstd)$")


class Topics(NamedTuple):
    color: str
    color_info: str | None
    depth: str | None
    depth_info: str | None
    temperature: str | None


def choose_topics(offered: Mapping[str, str], prefix: str = "") -> Topics:
    """`offered` maps names to types. Raw images come before compressed ones, and aligned depth before other depth."""
    under = {name: kind for name, kind in offered.items() if f"/{name.strip('/')}/".startswith(_folder(prefix))}
    images = sorted((name for name, kind in under.items() if kind in (IMAGE, COMPRESSED)), key=_preference)
    depths = [name for name in images if _is_depth(name)]
    colors = [name for name in images if not _is_depth(name) and not _NOT_COLOR.search(_tail(name))]
    colors = [name for name in colors if not name.endswith("/compressedDepth") and "_to_depth" not in name]
    for likely in ("colou?r|rgb", "/(colou?r|rgb)/"):
        colors = [name for name in colors if re.search(likely, name.lower())] or colors
    if not colors:
        seen = ", ".join(sorted(name for name, kind in offered.items() if kind in (IMAGE, COMPRESSED))) or "none"
        raise InputError(f"no colour image topic is under {prefix or '/'}; the image topics are: {seen}")
    if len(cameras := sorted({_stream(name) for name in colors})) > 1:
        raise InputError(f"there are several colour cameras: {', '.join(cameras)}; name one with its topics' prefix")
    color, depth = colors[0], next((name for name in depths if not name.endswith("/compressed")), None)
    depth = depth or next(iter(depths), None)
    infos = [name for name, kind in under.items() if kind == INFO]
    temperature = next((name for name in images if "/temperature/" in name), None)
    return Topics(color, _info(color, infos), depth, depth and _info(depth, infos), temperature)


def is_aligned(topic: str) -> bool:
    return bool(re.search("aligned|registered|depth_to_rgb", topic))


def is_rectified(topic: str) -> bool:
    return "rect" in _TRANSPORT.sub("", topic).rpartition("/")[2]


def _folder(prefix: str) -> str:
    return f"/{prefix.strip('/')}/".replace("//", "/")


def _stream(topic: str) -> str:
    return _TRANSPORT.sub("", topic).rpartition("/")[0]


def _tail(topic: str) -> str:
    """The stream's name and the image's, without the camera's, which may hold any word."""
    return "/".join(_TRANSPORT.sub("", topic).lower().split("/")[-2:])


def _is_depth(topic: str) -> bool:
    tail = _tail(topic)
    return ("depth" in tail or tail == "stereo/image_raw") and not re.search(
        r"(rgb|color)_to_depth|to_infra|^[^/]*/.*(color|rgb)", tail
    )


def _preference(topic: str) -> tuple[bool, bool, str]:
    return not is_aligned(topic), bool(_TRANSPORT.search(topic)), topic


def _info(image: str, infos: list[str]) -> str | None:
    beside = [name for name in infos if name.rpartition("/")[0] == _stream(image)]
    alike = [name for name in beside if ("depth" in name.rpartition("/")[2]) == _is_depth(image)]
    return next(iter(sorted(alike) or sorted(beside)), None)
