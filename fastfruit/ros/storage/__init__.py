"""A reader for each format of a bag's files."""

from collections.abc import Callable
from pathlib import Path

from fastfruit.ros.storage.mcap_file import McapFile
from fastfruit.ros.storage.ros1_file import Ros1File
from fastfruit.ros.storage.sqlite_file import SqliteFile
from fastfruit.ros.storage.stored import Storage

READERS: dict[str, Callable[[Path], Storage]] = {
    ".mcap": McapFile,
    ".db3": SqliteFile,
    ".bag": Ros1File,
    ".bag.active": Ros1File,  # what `rosbag record` leaves when it is killed
}
