"""An image, a folder of images, or a set with depth and a camera."""

from collections.abc import Iterator
from pathlib import Path

from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.files import find_camera_file
from fastfruit.errors import Faults, InputError, warn_once
from fastfruit.formats.images import read_color, read_depth, read_header
from fastfruit.formats.palettes import colorize
from fastfruit.frame import Frame
from fastfruit.sources import sets
from fastfruit.sources.parallel import in_order
from fastfruit.sources.source import Source, text_name
from fastfruit.sources.thermal import read_temperatures_c


class PictureFolder:
    """A folder of colour pictures, with the depth and the camera of its set if it belongs to one.

    A set is `color/` beside `depth/`, or one folder with `color_12.png` beside `depth_12.png`.
    """

    def __init__(self, folder: Path, calibration: Calibration | None) -> None:
        place = folder.absolute() if folder.absolute().name.lower() in sets.COLOR_FOLDERS else folder.resolve()
        has_own_folder = place.name.lower() in sets.COLOR_FOLDERS
        root = place.parent if has_own_folder else place
        self.name = text_name(root.resolve().name)
        files = sets.list_images(folder, sets.DEPTH_SUFFIXES)
        self.files = [path for path in files if path.suffix.lower() != ".npy"]
        depth_folder = sets.subfolder(root, "depth") if has_own_folder else None
        self._depths = depth_folder and sets.DepthFiles(sets.list_images(depth_folder, sets.DEPTH_SUFFIXES))
        beside = sets.DepthFiles([path for path in files if sets.is_depth_name(path)])
        colors = [path for path in self.files if not sets.is_depth_name(path)]
        if is_flat_set := not depth_folder and any(map(beside.of, colors)):
            self.files, self._depths = colors, beside
        self.is_set = has_own_folder or is_flat_set

        if calibration is None and self.is_set and (camera_file := find_camera_file(root)):
            calibration = load_calibration(camera_file)
        self._calibration = calibration
        if calibration is None and depth_folder:
            raise InputError(f"{root}: depth/ needs intrinsics; add camera.json, or give --camera FILE")
        if calibration is None and is_flat_set:
            warn_once(f"{root}: the depth pictures are not used, since there is no camera.json and no --camera")
            self._depths = None
        in_tum_format = calibration and self._depths and (root / "depth.txt").exists()
        if in_tum_format and calibration and not (calibration.depth or calibration.color).fields.get("depth_unit_m"):
            raise InputError(f"{root}: sets in TUM's format differ in their unit; give depth_unit_m (TUM's is 0.0002)")

    def read(self, path: Path, index: int, source: str) -> Frame:
        header = read_header(path)
        depth_file = self._depths.of(path) if self._depths else None
        if self._depths and depth_file is None:
            raise InputError(f"{path}: it has no depth picture; add one with the same name or number")
        depth, camera = read_depth(depth_file) if depth_file else None, None
        celsius = read_temperatures_c(path, header)
        if celsius is not None and header.radiometric:
            color = colorize(celsius, "iron")  # the camera's own picture may be cropped or inset
        else:
            color = read_color(path, upright=self._calibration is None and celsius is None)
        stamp_ns, depth_stamp_ns = sets.stamp_in_name(path), depth_file and sets.stamp_in_name(depth_file)
        try:
            if self._calibration is not None:
                depth, camera = self._calibration.align((color.shape[1], color.shape[0]), depth)
            return Frame(
                color,
                depth,
                camera,
                temperatures_c=celsius,
                name=text_name(path.stem),
                index=index,
                source=source,
                stamp_ns=stamp_ns,
                depth_lag_ns=depth_stamp_ns - stamp_ns if stamp_ns and depth_stamp_ns else 0,
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class PictureSource(Source):
    sequence = False

    def __init__(self, path: Path, calibration: Calibration | None, threads: int) -> None:
        self._threads = threads
        folder = (sets.subfolder(path, *sets.COLOR_FOLDERS) or path) if path.is_dir() else path.parent
        self._folder = PictureFolder(folder, calibration)
        self._files = self._folder.files if path.is_dir() else [path]
        self.is_set = self._folder.is_set and path.is_dir()
        if not self._files:
            raise InputError(f"{folder}: no images in this folder; give a folder of pictures, or a set with color/")
        super().__init__(self._folder.name if path.is_dir() else text_name(path.name), len(self._files))

    def __iter__(self) -> Iterator[Frame]:
        faults = Faults(self.skip)
        wanted = (index for index, path in enumerate(self._files) if self.wanted(index, sets.stamp_in_name(path)))
        for read in in_order(lambda i: self._folder.read(self._files[i], i, self.name), wanted, self._threads):
            try:
                frame = read.result()
            except InputError as error:
                faults.add(str(error))
            else:
                faults.worked()
                yield frame
        faults.raise_held()
