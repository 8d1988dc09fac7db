"""COCO's average precision, on boxes."""

from collections.abc import Sequence
from typing import Any

from faster_coco_eval import COCO, COCOeval_faster

from fastfruit.formats.labels import Annotation
from fastfruit.result import Fruit

MIN_SCORE = 0.05


class AveragePrecision:
    def __init__(self, classes: tuple[str, ...]) -> None:
        self._ids = {name: number for number, name in enumerate(classes, 1)}
        self._images: list[dict[str, int]] = []
        self._truth: list[dict[str, Any]] = []
        self._found: list[dict[str, Any]] = []

    def add(self, labels: Sequence[tuple[str, Annotation]], fruits: Sequence[Fruit]) -> None:
        image = len(self._images) + 1
        self._images.append({"id": image})
        for name, label in labels:
            entry = self._entry(image, name, label.box)
            self._truth.append(entry | {"id": len(self._truth) + 1, "iscrowd": int(label.iscrowd)})
        self._found += [self._entry(image, fruit.label, fruit.box) | {"score": fruit.score} for fruit in fruits]

    def scores(self) -> dict[str, float | None]:
        has_fruit = not all(label["iscrowd"] for label in self._truth)  # without any, COCO's score is -1
        if not has_fruit or not self._found:
            return dict.fromkeys(("ap", "ap50"), 0.0 if has_fruit else None)
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        truth = COCO({"images": self._images, "annotations": self._truth, "categories": categories})
        scoring = COCOeval_faster(truth, truth.loadRes(self._found), "bbox")
        scoring.run()
        return {"ap": float(scoring.stats[0]), "ap50": float(scoring.stats[1])}

    def _entry(self, image: int, name: str, box: Sequence[float]) -> dict[str, Any]:
        x0, y0, x1, y1 = box
        bbox = [x0, y0, x1 - x0, y1 - y0]
        return {"image_id": image, "category_id": self._ids[name], "bbox": bbox, "area": bbox[2] * bbox[3]}
