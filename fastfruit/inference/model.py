"""A model folder."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from fastfruit.config import Config
from fastfruit.crops import CROPS
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document
from fastfruit.inference.layout import INFO_FILE, ModelInfo, graph_file
from fastfruit.inference.network import Network
from fastfruit.inference.providers import Shape

SHIPPED = Path(str(resources.files("fastfruit.models")))
ACCURATE, KEYPOINTS_MODEL = "accurate", "vegetables"
GENERAL_MODEL = "fruit"  # for a crop that has no model: it knows the most shapes


def find_folder(name: str, file: str) -> Path:
    """`name` is the path of a folder, or else the name of a shipped model or of its crop. It must hold `file`."""
    shipped = CROPS[name].model if name in CROPS else name
    for folder in (Path(name), *[SHIPPED / shipped] * shipped.isidentifier()):
        if (folder / file).is_file():
            return folder
    raise InputError(
        f"{name}: not a model folder for this method, since it has no {file}; "
        "give one that `fastfruit train` wrote, or leave --model out"
    )


@dataclass(frozen=True)
class Model:
    folder: Path
    info: ModelInfo

    @classmethod
    def load(cls, name: str) -> "Model":
        folder = find_folder(name, INFO_FILE)
        return cls(folder, read_document(folder / INFO_FILE, ModelInfo, "model description").migrated())

    @classmethod
    def shipped(cls, name: str) -> "Model":
        return cls.load(str(SHIPPED / name))

    def network(self, name: str, shapes: list[Shape], config: Config) -> Network:
        """Its first input is N×H×W×4 uint8 BGRA. The accurate model has no INT8 graphs."""
        int8 = config.precision == "int8" and self.info.quality == "fast"
        path, cpu_path = self.folder / graph_file(name, int8=False), self.folder / graph_file(name, int8=int8)
        network = Network(path, shapes, config.device, config.threads, cpu_path)
        # A detector of version 1 has a logit for each class, and no map of classes.
        outputs = [
            output for output in self.info.outputs(name) if output != "classes" or output in network.output_names
        ]
        if [network.inputs[0].name, *network.output_names] != ["images", *outputs]:
            raise InputError(f"{path}: not a graph that `fastfruit train` wrote under this name; copy the model again")
        return network
