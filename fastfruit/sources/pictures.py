"""An image, a folder of images, or a set with depth and a camera."""

from collections.abc import Iterator
from pathlib import Path

from natsort import natsort_keygen, ns

from fastfruit.errors import Faults, InputError
from fastfruit.frame import Frame
from fastfruit.geometry.camera import Camera
from fastfruit.images import IMAGE_SUFFIXES, read_color, read_depth, read_header
from fastfruit.palettes import colorize
from fastfruit.sources.source import Source, text_name
from fastfruit.sources.thermal import read_temperatures_c


class PictureFolder:
    """A folder of colour pictures. If it is a set's `color/`, the set's depth and camera come with them."""

    def __init__(self, folder: Path, camera: Camera | None) -> None:
        place = folder.absolute() if folder.absolute().name == "color" else folder.resolve()
        in_set = place.name == "color"
        root = place.parent if in_set else place
        self.name = text_name(root.resolve().name)
        self._camera = camera
        self._depths: dict[str, Path] | None = None
        if in_set and camera is None and (root / "camera.json").exists():
            self._camera = Camera.load(root / "camera.json")
        if in_set and (root / "depth").is_dir():
            # Where a depth picture has a JPEG preview beside it, the lossless one is the depth.
            files = sorted(list_images(root / "depth"), key=lambda path: path.suffix.lower() not in (".jpg", ".jpeg"))
            self._depths = {path.stem: path for path in files}
            if self._camera is None:
                raise InputError(f"{root}: depth/ needs intrinsics; add camera.json, or give --camera FILE")

    def read(self, path: Path, index: int, source: str) -> Frame:
        header = read_header(path)
        try:
            if self._camera is not None:
                self._camera.check_size(header.width, header.height)
            if self._depths is not None and path.stem not in self._depths:
                raise InputError(f"it has no depth picture; add depth/{path.stem}.png")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        depth = None if self._depths is None else read_depth(self._depths[path.stem])
        celsius = read_temperatures_c(path, header)
        if celsius is not None and header.radiometric:
            color = colorize(celsius, "iron")  # the camera's own picture may be cropped or inset
        else:
            color = read_color(path, upright=self._camera is None and celsius is None)
        try:
            return Frame(
                color,
                depth,
                self._camera,
                temperatures_c=celsius,
                name=text_name(path.stem),
                index=index,
                source=source,
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class PictureSource(Source):
    def __init__(self, path: Path, camera: Camera | None) -> None:
        if path.is_dir():
            folder = path / "color" if (path / "color").is_dir() else path
            self._files = list_images(folder)
            if not self._files:
                raise InputError(f"{folder}: no images in this folder; give a folder of pictures, or a set with color/")
        else:
            folder, self._files = path.parent, [path]
        self._folder = PictureFolder(folder, camera)
        super().__init__(self._folder.name if path.is_dir() else text_name(path.name), len(self._files))

    def __iter__(self) -> Iterator[Frame]:
        faults = Faults(self.skip)
        for index, path in enumerate(self._files):
            try:
                frame = self._folder.read(path, index, self.name)
            except InputError as error:
                faults.add(str(error))
            else:
                faults.worked()
                yield frame
        faults.raise_held()


def list_images(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    try:
        files = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check the path") from None
    natural = natsort_keygen(alg=ns.IGNORECASE)
    return sorted(files, key=lambda path: (natural(path.stem), path.name))
