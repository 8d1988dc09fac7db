"""Reads text, JSON, TOML, YAML and XML files into checked structures, and writes files whole."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import msgspec

from fastfruit.errors import InputError

T = TypeVar("T")
MAX_BYTES = 1_000_000_000
YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_ALIASES = 100  # a few aliases can expand to billions of values


def read_text(path: Path, what: str, *, max_bytes: int = MAX_BYTES, errors: str = "strict") -> str:
    """`what` names the kind of file in the error, such as "camera file"."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: over {max_bytes // 1_000_000} MB, the limit for a {what}; check the path")
        return as_text(path.read_bytes(), errors)
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}; check the path") from None
    except UnicodeError:
        raise InputError(f"{path}: the {what} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def as_text(data: bytes, errors: str = "strict") -> str:
    """From UTF-8, or from the UTF-16 that PowerShell and Excel write."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def read_document(path: Path, kind: type[T], what: str, *, toml: bool = False, max_bytes: int = MAX_BYTES) -> T:
    text = read_text(path, what, max_bytes=max_bytes)
    with parsing(path, what):
        if not toml and path.suffix.lower() in YAML_SUFFIXES:
            return msgspec.convert(parse_yaml(text), kind, strict=False)
        decode = msgspec.toml.decode if toml else msgspec.json.decode
        return decode(text, type=kind, strict=False)  # takes 640.0 for 640


@contextmanager
def parsing(path: Path, what: str) -> Iterator[None]:
    """Gives a parser's error the file's name."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{path}: not a valid {what}: it is nested too deeply") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path}: not a valid {what}: {error}") from None


def write_whole(path: Path, content: bytes) -> None:
    """After a crash, the file is the old one or the new one."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def parse_xml(text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:  # a few can expand to billions of characters
        raise ValueError("it declares XML entities")
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"its XML is malformed: {error}") from None


def parse_yaml(text: str) -> Any:
    """Also OpenCV's dialect, with its own first line and tags, and the first message of `ros2 topic echo`."""
    import yaml

    class Loader(yaml.SafeLoader):
        aliases = 0

        def fetch_alias(self) -> None:
            self.aliases += 1
            if self.aliases > MAX_YAML_ALIASES:
                raise ValueError(f"it has over {MAX_YAML_ALIASES} aliases")
            super().fetch_alias()

        def flatten_mapping(self, node: Any) -> None:
            """Leaves `<<` to be refused: each merge can double the values."""

    def matrix(loader: Any, node: Any) -> Any:
        return loader.construct_mapping(node, deep=True)

    Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", matrix)
    try:
        return next(yaml.load_all(re.sub(r"\A%YAML.*", "", text), Loader), None)
    except (yaml.YAMLError, ValueError) as error:
        raise msgspec.DecodeError(" ".join(str(error).split())) from None


def text_name(file_name: str) -> str:
    """A file name as valid text, whatever bytes it was saved with."""
    return os.fsencode(file_name).decode(errors="replace")
