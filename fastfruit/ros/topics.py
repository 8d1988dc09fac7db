"""Chooses a camera's topics from those on offer, by their first messages and their names."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from fastfruit.errors import InputError
from fastfruit.ros import topic_names as names
from fastfruit.ros.images import DEPTH_TYPES, frame_of
from fastfruit.ros.lenses import Info
from fastfruit.ros.topic_names import folder_of, shared_folders, untransported
from fastfruit.ros.transports import first_encoding

IMAGE, COMPRESSED, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
_DEPTH_ONLY = ("16UC1", "32FC1")
Peek = Callable[[Collection[str]], Mapping[str, Any]]  # one message of each of these topics, where one comes soon


class Topics(NamedTuple):
    color: str
    color_info: str | None
    depth: str | None
    depth_info: str | None
    temperature: str | None
    raw_twins: frozenset[str] = frozenset()  # those of the images that have a raw one beside them

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self[:5])))


class _Image(NamedTuple):
    topic: str
    encoding: str  # this and the frame are empty where they are not known
    frame: str
    info_topic: str | None
    info: Info | None
    heard: bool

    @property
    def is_depth(self) -> bool:
        if self.encoding and self.encoding not in DEPTH_TYPES:
            return False
        could_be = self.encoding in _DEPTH_ONLY and self.info and not names.says(self.topic, "thermal")
        return bool(names.says_depth(self.topic) or could_be)

    @property
    def is_grey(self) -> bool:
        return self.encoding.startswith(("mono", "8UC1")) if self.encoding else names.says_grey(self.topic)

    @property
    def is_color(self) -> bool:
        """An image of depth is neither. A Gazebo camera may be called depth_camera."""
        shows_depth = names.says(self.topic, "depth", parts=1) or folder_of(self.topic).endswith("/depth")
        return not (self.is_depth or shows_depth or self.topic.endswith("/compressedDepth"))


def choose_topics(offered: Mapping[str, str], wanted: str = "", peek: Peek = lambda topics: {}) -> Topics:
    """`offered` maps names to types. `wanted` is a prefix, a colour topic, or COLOR,DEPTH."""
    images = sorted((name for name, kind in offered.items() if kind in (IMAGE, COMPRESSED)), key=names.transport_rank)
    given = [f"/{part.strip().strip('/')}" for part in wanted.split(",")]
    if len(given) > 2:
        raise InputError(f"topics is a prefix, or a colour and a depth topic with a comma between them, not {wanted!r}")
    if len(given) == 2:
        named = [_named(name, images) for name in given[: 1 + (given[1] != "/")]]
        candidates = named
    else:
        named = [_named(given[0], images)] if _matching(given[0], images) else []
        under = [name for name in images if named or _absolute(name).startswith(given[0].rstrip("/") + "/")]
        candidates = [*named, *_best_transports([name for name in under if not names.says_other(name)])]
    infos = [name for name, kind in offered.items() if kind == INFO]
    beside = {name: _infos_beside(name, infos) for name in candidates}
    samples = peek({*candidates, *(info for own in beside.values() for info in own)})
    described = [_describe(name, beside[name], samples) for name in candidates]

    colors = described[:1] if named else [image for image in described if image.is_color]
    if not colors:
        raise InputError(f"no colour image topic is under {given[0]}; {_listed(images)}")
    if len(given) == 2 and colors[0].is_depth:
        raise InputError(f"{colors[0].topic} holds depth; name the colour topic first, and then the depth topic")
    depths = described[1:] if len(given) == 2 else [image for image in described[len(named) :] if image.is_depth]
    color, depth = _pair(colors, depths) if depths else (_lone_color(colors), None)

    chosen = [color.topic, *([depth.topic] if depth else [])]
    twins = frozenset(name for name in chosen if any(_is_raw_twin(other, name) for other in images))
    near = [name for name in images if name.startswith(f"{folder_of(color.topic).rpartition('/')[0]}/temperature/")]
    depth_topic, depth_info = (depth.topic, depth.info_topic) if depth else (None, None)
    return Topics(color.topic, color.info_topic, depth_topic, depth_info, next(iter(near), None), twins)


def _pair(colors: list[_Image], depths: list[_Image]) -> tuple[_Image, _Image]:
    named = [depth for depth in depths if names.says_depth(depth.topic)]
    pairs = [(_partner(depth, colors), depth) for depth in named or depths]
    pairs.sort(key=lambda p: (not p[1].heard, _mismatch(*p), not names.says_aligned(p[1].topic), _order(p[1])))
    cameras = dict(reversed(pairs))  # each colour image with its best depth
    folders = {shared_folders(color.topic, depth.topic) for color, depth in cameras.items()}
    if len(folders) > 1 or len({color.frame for color in cameras} - {""}) > 1:
        raise _several(list(cameras))
    return pairs[0]


def _partner(depth: _Image, colors: list[_Image]) -> _Image:
    def rank(color: _Image) -> tuple[object, ...]:
        return _mismatch(color, depth), names.color_rank(color.topic), names.says(color.topic, "right")

    return _best(colors, rank)


def _mismatch(color: _Image, depth: _Image) -> tuple[object, ...]:
    """Lowest for the colour image that the depth belongs to. A grey image comes last, even in the depth's frame."""
    same_frame = bool(color.frame) and color.frame == depth.frame
    return (
        color.is_grey,
        color.info_topic is None,
        not same_frame,
        -len(shared_folders(color.topic, depth.topic)),
        not color.heard,
        not (same_frame and color.info and color.info == depth.info),
        same_frame and names.says_rectified(color.topic) == names.says_raw(depth.topic),  # raw suits raw
    )


def _lone_color(colors: list[_Image]) -> _Image:
    return _best(colors, lambda color: (color.is_grey, names.color_rank(color.topic)))


def _best(colors: list[_Image], rank: Callable[[_Image], tuple[object, ...]]) -> _Image:
    """Equally good images must show one view."""
    lowest = min(map(rank, colors))
    best = [color for color in colors if rank(color) == lowest]
    if len({folder_of(color.topic) for color in best}) > 1:
        raise _several(best)
    return min(best, key=_order)


def _order(image: _Image) -> tuple[int, str]:
    return names.transport_rank(image.topic), image.topic


def _several(colors: list[_Image]) -> InputError:
    cameras = ", ".join(sorted({folder_of(color.topic) for color in colors}))
    return InputError(f"there are several colour cameras: {cameras}; name one by its topics' prefix, or COLOR,DEPTH")


def _describe(topic: str, infos: list[str], samples: Mapping[str, Any]) -> _Image:
    """Among the camera_info topics beside an image, its own has its frame and its size."""
    image: Any = samples.get(topic)
    size = (image.width, image.height) if hasattr(image, "width") else None

    def misfit(name: str) -> tuple[bool, bool]:
        if image is None or name not in samples:
            return False, False
        return size not in (None, Info.of(samples[name]).image_size), frame_of(samples[name]) != frame_of(image)

    # One folder further up, it may be another image's, so both must be seen to agree.
    own = [name for name in infos if _is_beside(name, topic) or (size and name in samples and not any(misfit(name)))]
    info_topic = min(own, key=misfit, default=None)
    info = samples.get(info_topic or "")
    frame = next((frame_of(message) for message in (image, info) if message is not None), "")
    encoding = "" if image is None else first_encoding(image)
    return _Image(topic, encoding, frame, info_topic, None if info is None else Info.of(info), image is not None)


def _infos_beside(topic: str, infos: list[str]) -> list[str]:
    """The likeliest first. Some drivers put it under the image's own name, or one folder further up."""
    image = untransported(topic)
    folders = image, folder_of(image), folder_of(folder_of(image))

    def rank(name: str) -> tuple[int, bool, str]:
        return folders.index(folder_of(name)), names.says(name, "depth", parts=1) != names.says_depth(topic), name

    return sorted((name for name in infos if folder_of(name) in folders), key=rank)


def _is_beside(info: str, topic: str) -> bool:
    return folder_of(info) in (untransported(topic), folder_of(topic))


def _best_transports(topics: list[str]) -> list[str]:
    """A driver offers compressedDepth for colour too, and compressed for depth, but then sends nothing of use."""
    best: dict[str, str] = {}
    for topic in sorted(topics, key=lambda name: name.endswith("/compressedDepth") and not names.says_depth(name)):
        best.setdefault(untransported(topic), topic)
    return list(best.values())


def _is_raw_twin(other: str, topic: str) -> bool:
    alike = folder_of(other) == folder_of(topic) and names.says_depth(other) == names.says_depth(topic)
    return alike and not names.says_rectified(other) and untransported(other) != untransported(topic)


def _matching(name: str, images: list[str]) -> list[str]:
    exact = [image for image in images if _absolute(image) == name]
    return exact or _best_transports([image for image in images if _absolute(untransported(image)) == name])


def _named(name: str, images: list[str]) -> str:
    if not (found := _matching(name, images)):
        raise InputError(f"there is no image topic {name}; {_listed(images)}")
    return found[0]


def _absolute(topic: str) -> str:
    return f"/{topic.lstrip('/')}"


def _listed(images: list[str]) -> str:
    return f"the image topics are: {', '.join(sorted(_best_transports(images))) or 'none'}"
