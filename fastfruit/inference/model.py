"""A model folder."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from fastfruit.documents import read_document
from fastfruit.errors import InputError
from fastfruit.inference.layout import INFO_FILE, OUTPUTS, ModelInfo, graph_file
from fastfruit.inference.network import Network


def find_folder(name: str, file: str) -> Path:
    """`name` is a shipped model's, such as "apple", or the path of a folder. It must hold `file`."""
    shipped = Path(str(resources.files("fastfruit.models"))) / name
    folder = shipped if name.isidentifier() and (shipped / file).is_file() else Path(name)
    if not (folder / file).is_file():
        raise InputError(
            f"{name}: not a model folder for this method, since it has no {file}; "
            "give one that `fastfruit train` wrote, or leave --model out"
        )
    return folder


@dataclass(frozen=True)
class Model:
    folder: Path
    classes: tuple[str, ...]

    @classmethod
    def load(cls, name: str) -> "Model":
        folder = find_folder(name, INFO_FILE)
        return cls(folder, read_document(folder / INFO_FILE, ModelInfo, "model description").classes)

    def network(self, name: str, *, threads: int, int8: bool) -> Network:
        return Network(self.folder / graph_file(name, int8=int8), OUTPUTS[name], threads)
