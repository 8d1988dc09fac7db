"""Trains on 50 tiles of pears from the apple model, which has seen none, and scores the set's other photos.

    python benchmarks/own_crop.py DATA

Needs the `train` extra. Exits 3 if a goal is missed.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TILES, GOAL_MINUTES, GOAL_AP50 = 50, 15, 0.75
COMMAND = [sys.executable, "-m", "fastfruit"]


def write_part(folder: Path, source: Path, coco: dict, images: list[dict], name: str) -> Path:
    ids = {image["id"] for image in images}
    part = coco | {
        "images": images,
        "annotations": [label for label in coco["annotations"] if label["image_id"] in ids],
        "categories": [category | {"name": name} for category in coco["categories"]],
    }
    folder.mkdir()
    (folder / "color").symlink_to(source.resolve() / "color")
    (folder / "annotations.json").write_text(json.dumps(part))
    return folder


def ap50(*arguments: object) -> float:
    return json.loads(subprocess.check_output([*COMMAND, "eval", *arguments, "--json"]))["ap50"]


def main(source: Path, folder: Path) -> int:
    coco = json.loads((source / "annotations.json").read_text())
    learned = sorted(coco["images"], key=lambda image: image["group"])[:TILES]
    others = [image for image in coco["images"] if image["group"] not in {tile["group"] for tile in learned}]
    labelled, start = write_part(folder / "learned", source, coco, learned, "pear"), time.monotonic()
    subprocess.run([*COMMAND, "train", labelled, "--start", "apple", "--out", folder / "model"], check=True)
    minutes = (time.monotonic() - start) / 60
    after = ap50(write_part(folder / "pears", source, coco, others, "pear"), "--model", folder / "model")
    before = ap50(write_part(folder / "as-apples", source, coco, others, "apple"))
    print(f"{minutes:.1f} minutes ({GOAL_MINUTES}); AP50 {after:.3f} ({GOAL_AP50}) on {len(others)} other tiles")
    print(f"The starting model, with its apples counted as pears: AP50 {before:.3f}")
    return 0 if minutes <= GOAL_MINUTES and after >= GOAL_AP50 and after > before else 3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]) / "train/pears-latvia", Path(scratch)))
