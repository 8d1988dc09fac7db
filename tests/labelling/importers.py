"""Counts the fruit that CVAT's and Label Studio's importers read from one image's COCO file. They need NumPy < 2.3."""

import json
import shutil
import sys
from pathlib import Path

import datumaro
from label_studio_sdk.converter.imports.coco import convert_coco_to_ls

labels, tasks = Path(sys.argv[1]), Path(sys.argv[1]).with_name("tasks.json")
# CVAT's fork of Datumaro takes the file by itself. The published one wants COCO's own folders.
layout = labels.parent.with_name("coco")
shutil.copytree(labels.parent, layout / "images/default")
(layout / "annotations").mkdir()
shutil.copy(labels, layout / "annotations/instances_default.json")
(item,) = datumaro.Dataset.import_from(str(layout), "coco_instances")
convert_coco_to_ls(str(labels), str(tasks))
(task,) = json.loads(tasks.read_text())
in_cvat = len({label.group for label in item.annotations if label.type.name == "polygon"})
print(in_cvat, sum(region["type"] == "rectanglelabels" for region in task["annotations"][0]["result"]))
