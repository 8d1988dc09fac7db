"""A model folder."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document
from fastfruit.inference.layout import INFO_FILE, ModelInfo, graph_file
from fastfruit.inference.network import Network
from fastfruit.inference.providers import Shape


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
    info: ModelInfo

    @classmethod
    def load(cls, name: str) -> "Model":
        folder = find_folder(name, INFO_FILE)
        return cls(folder, read_document(folder / INFO_FILE, ModelInfo, "model description"))

    def network(self, name: str, shapes: list[Shape], config: Config) -> Network:
        """Its input is N×H×W×4 uint8 BGRA."""
        path, cpu_path = (self.folder / graph_file(name, int8=int8) for int8 in (False, config.precision == "int8"))
        network = Network(path, shapes, config.device, config.threads, cpu_path)
        if [node.name for node in network.inputs] + network.output_names != ["images", *self.info.outputs(name)]:
            raise InputError(f"{path}: not a graph that `fastfruit train` wrote under this name; copy the model again")
        return network
