"""An image, a folder of images, or a set with depth and a camera."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.files import find_camera_file
from fastfruit.errors import Faults, InputError, warn_once
from fastfruit.formats.documents import text_name
from fastfruit.formats.images import IMAGE_SUFFIXES, read_color, read_depth, read_header
from fastfruit.formats.palettes import colorize
from fastfruit.frame import Frame
from fastfruit.sources import sets, snapshots
from fastfruit.sources.parallel import in_order
from fastfruit.sources.source import Source
from fastfruit.sources.thermal import read_temperatures_c, to_celsius


class PictureFolder:
    """A folder of colour images, with the depth and the camera of its set if it belongs to one.

    A set is `color/` beside `depth/`, or one folder with `color_12.png` beside `depth_12.png`, or the like.
    """

    def __init__(self, folder: Path, calibration: Calibration | None) -> None:
        place = folder.absolute() if sets.is_color_folder(folder.absolute()) else folder.resolve()
        is_named = place.name.lower() in sets.COLOR_FOLDERS
        has_own_folder = is_named or (sets.is_color_folder(place) and sets.depth_folder(place.parent) is not None)
        root = place.parent if has_own_folder else place
        self.name = text_name(root.resolve().name)
        files, depth_folder = sets.list_images(folder, sets.DEPTH_SUFFIXES), sets.depth_folder(root)
        self.files = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        self._depths: sets.DepthFiles | None = None
        self.left_out: set[Path] = set()  # images that are no photos
        if depth_folder:
            self._pair_with(depth_folder, must=is_named and depth_folder.name.lower() == "depth")
        if not self._depths:
            self._pair_within(files, is_calibrated=bool(calibration or find_camera_file(root)))
        self.is_set = is_named or self._depths is not None

        if calibration is None and self.is_set and (file := find_camera_file(root, of_any_tool=bool(self._depths))):
            calibration = load_calibration(file)
        self._calibration = calibration
        if calibration is None and is_named and depth_folder and depth_folder.name.lower() == "depth":
            raise InputError(f"{root}: depth/ needs intrinsics; add camera.json, or give --camera FILE")
        if calibration is None and self._depths and not snapshots.have_calibration(self.files):
            warn_once(f"{root}: the depth images are not used, since there is no camera.json and no --camera")
            self._depths = None
        in_tum_format = calibration and self._depths and (root / "depth.txt").exists()
        if in_tum_format and calibration and not (calibration.depth or calibration.color).fields.get("depth_unit_m"):
            raise InputError(f"{root}: sets in TUM's format differ in their unit; give depth_unit_m (TUM's is 0.0002)")
        if not self._depths:
            _mention_unread(folder, depth_folder)

    def _pair_with(self, folder: Path, *, must: bool) -> None:
        depths = sets.list_images(folder, sets.DEPTH_SUFFIXES)
        pairs = sets.DepthFiles(depths, self.files)
        if depths and (must or any(map(pairs.of, self.files))):
            self._depths = pairs
        elif depths and self.files:
            warn_once(f"{folder}: the depth is not used, since no image has the same name or number")

    def _pair_within(self, files: list[Path], *, is_calibrated: bool) -> None:
        depths = sets.depths_among(files, lambda path: _looks_like_depth(path, is_calibrated))
        others = sorted({*self.files} - {*depths})
        colors = [path for path in others if not sets.is_companion(path)] or others
        pairs = sets.DepthFiles(depths, colors)
        if depths and any(map(pairs.of, colors)):
            self._depths, self.left_out = pairs, {*depths}
            if companions := sorted(path for path in {*others} - {*colors} if not pairs.named_as(path)):
                warn_once(f"{companions[0]} is left out, with {len(companions) - 1} like it: it seems to be no photo")
            self.left_out |= {*companions}
        else:
            self.left_out = {path for path in depths if sets.holds_numbers(path)}
            if self.left_out and colors:
                warn_once(f"{min(self.left_out)}: the depth is not used, since no image has the same name or number")
        self.files = [path for path in self.files if path not in self.left_out]

    def stamp_ns(self, path: Path) -> int | None:
        """Phones name photos by their time too, which makes them no sequence."""
        return sets.stamp_within_name(path) if self._depths else sets.stamp_in_name(path)

    def read(self, path: Path, index: int, source: str) -> Frame:
        header = read_header(path)
        if header.deep and (path in self.left_out or sets.is_depth_folder(path.absolute().parent)):
            raise InputError(f"{path}: this is a depth image; give its colour image, or the folder of the whole set")
        depth_file = self._depths.of(path) if self._depths else None
        if self._depths and depth_file is None:
            raise InputError(f"{path}: it has no depth image; add one with the same name or number")
        calibration = self._calibration or (snapshots.calibration_of(path) if depth_file else None)
        if depth_file and depth_file.suffix.lower() == ".raw":
            depth = snapshots.read_raw_depth(depth_file, calibration)
        else:
            depth = read_depth(depth_file) if depth_file else None
        celsius, camera = read_temperatures_c(path, header), None
        if celsius is not None and header.radiometric:
            color = colorize(celsius, "iron")  # the camera's own image may be cropped or inset
        else:
            color = read_color(path, upright=calibration is None and celsius is None)
        stamp_ns, depth_stamp_ns = self.stamp_ns(path), depth_file and sets.stamp_within_name(depth_file)
        aligned = depth_file is not None and sets.is_aligned(_depth_name(depth_file))
        try:
            if calibration is not None:
                depth, camera = calibration.align((color.shape[1], color.shape[0]), depth, aligned=aligned)
            return Frame(
                color,
                depth,
                camera,
                temperatures_c=celsius,
                focal_px=header.focal_px,
                name=text_name(path.stem),
                index=index,
                source=source,
                stamp_ns=stamp_ns,
                depth_lag_ns=depth_stamp_ns - stamp_ns if stamp_ns and depth_stamp_ns else 0,
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _depth_name(path: Path) -> str:
    return f"{path.parent.name} {path.stem}" if sets.is_depth_folder(path.parent) else path.stem


def _looks_like_depth(path: Path, is_calibrated: bool) -> bool:
    """For an image of numbers whose name does not say. A thermal image has no holes."""
    with suppress(InputError):
        values = read_depth(path)
        is_thermal = values.dtype.kind != "f" and to_celsius(values) is not None
        return not (values > 0).all() or (is_calibrated and not is_thermal)
    return False


def _mention_unread(folder: Path, depth_folder: Path | None) -> None:
    beside = [path for path in sets.list_images(folder, sets.UNREAD_DEPTH_SUFFIXES) if sets.names_depth(path.stem)]
    if unread := beside + (sets.list_images(depth_folder, sets.UNREAD_DEPTH_SUFFIXES) if depth_folder else []):
        warn_once(f"{unread[0]}: depth in this format is not read; save it as 16-bit PNG, float TIFF or .npy")


class PictureSource(Source):
    sequence = False

    def __init__(self, path: Path, calibration: Calibration | None, threads: int) -> None:
        self._threads = threads
        folder = (sets.color_folder(path) or path) if path.is_dir() else path.parent
        self._folder = PictureFolder(folder, calibration)
        self.files = self._folder.files if path.is_dir() else [path]
        self.is_set = self._folder.is_set and path.is_dir()
        if not self.files:
            found = "only depth images" if self._folder.left_out else "no images"
            raise InputError(f"{folder}: {found} in this folder; give a folder of images, or a set with color/")
        super().__init__(self._folder.name if path.is_dir() else text_name(path.name), len(self.files))

    def __iter__(self) -> Iterator[Frame]:
        faults = Faults(self.skip)
        wanted = (index for index, path in enumerate(self.files) if self.wanted(index, self._folder.stamp_ns(path)))
        for read in in_order(lambda i: self._folder.read(self.files[i], i, self.name), wanted, self._threads):
            try:
                frame = read.result()
            except InputError as error:
                faults.add(str(error))
            else:
                faults.worked()
                yield frame
        faults.raise_held()
