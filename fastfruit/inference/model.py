"""A model folder."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from fastfruit.documents import read_document
from fastfruit.errors import InputError
from fastfruit.inference.layout import INFO_FILE, ModelInfo, graph_file
from fastfruit.inference.network import Network


@dataclass(frozen=True)
class Model:
    folder: Path
    classes: tuple[str, ...]

    @classmethod
    def load(cls, name: str) -> "Model":
        """`name` is a shipped model's, such as "apple", or the path of a folder."""
        shipped = Path(str(resources.files("fastfruit.models"))) / name
        folder = shipped if name.isidentifier() and (shipped / INFO_FILE).is_file() else Path(name)
        if not (folder / INFO_FILE).is_file():
            raise InputError(f"{name}: not a model folder; give one that `fastfruit train` wrote, or leave --model out")
        return cls(folder, read_document(folder / INFO_FILE, ModelInfo, "model description").classes)

    def network(self, name: str, *, threads: int, int8: bool) -> Network:
        return Network(self.folder / graph_file(name, int8=int8), threads)
