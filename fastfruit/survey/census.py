"""Counts one pass: gathers what each track showed, and at the end decides which of them are this row's fruit."""

import statistics
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.transforms import inverted, moved
from fastfruit.checks.findings import depth_fault
from fastfruit.formats.documents import text_name
from fastfruit.formats.exif import read_taken
from fastfruit.frame import Frame
from fastfruit.result import Fruit, Result
from fastfruit.survey.faults import FaultTally
from fastfruit.survey.ground import Ground, find_ground
from fastfruit.survey.pictures import Pictures
from fastfruit.survey.quality import QualityMeter
from fastfruit.survey.records import BEYOND, DOUBTFUL, UNRANGED, CountedFruit, Pass, Photo
from fastfruit.survey.way import Way
from fastfruit.tracking.tracker import Tracker

MIN_SIGHTINGS = 3  # a real fruit is seen again; a leaf that looked like one is not
SAME_FRUIT = 0.6  # of a diameter, between the centres of two tracks
ON_THE_GROUND = 1 / 3  # of a fallen fruit's sightings; the ground is not found in every frame
GROUND_SEEN = 0.2  # of the frames
CALENDAR_NS = 1_300_000_000 * 10**9, 4_000_000_000 * 10**9  # a stamp outside these is not the time since 1970


@dataclass(slots=True)
class _Track:
    first_frame: int
    epoch: int  # positions are comparable only between two restarts of the tracker
    labels: Counter[str] = field(default_factory=Counter)
    trusted: int = 0  # sightings
    near: int = 0
    far: int = 0
    unchecked: int = 0  # sightings under a fault of the depth, which say nothing of the range
    on_ground: int = 0
    visible: float = 0.0
    range_m: float | None = None
    sizes_mm: tuple[float | None, float | None, float | None] = (None, None, None)
    position_m: tuple[float, float, float] | None = None  # in the tracker's world
    base_m: tuple[float, float, float] | None = None
    skin: tuple[float | None, float | None] = (None, None)  # hue and blush
    picture: str = ""
    picture_frame: int | None = None
    picture_worth: float = -1.0


class Census:
    """A postprocessor after the tracker, and also an output. Without a tracker, every fruit of every image counts.

    The work is the output's: an error there, such as a full disk, ends the run, where a postprocessor's skips a frame.
    """

    def __init__(self, tracker: Tracker | None, folder: Path, max_range_m: float, files: Sequence[Path] = ()) -> None:
        """`files` are the frames' own, if they are photos."""
        self._tracker, self._max_range_m, self._files = tracker, max_range_m, files
        self._first_pose: Array | None = None
        self._tracks: dict[int, _Track] = {}
        self._keys_in_photos: dict[int, list[int]] = {}
        self._viewpoints: deque[tuple[Array, int]] = deque()  # the tracker's pose and epoch, for each frame on its way
        self._pictures, self._meter, self._faults, self._way = Pictures(folder), QualityMeter(), FaultTally(), Way()
        self._last: tuple[Frame, dict[int, Fruit]] | None = None
        self._frames, self._ground_frames, self._has_depth, self._base_frame = 0, 0, False, ""
        self._day: date | None = None

    def update(self, frame: Frame, result: Result) -> Result:
        tracker = self._tracker
        self._viewpoints.append((inverted(tracker.camera_from_world), tracker.resets) if tracker else (np.eye(4), 0))
        return result

    def write(self, frame: Frame, result: Result) -> None:
        world_from_camera, epoch = self._viewpoints.popleft()
        ground = None if depth_fault(result.findings) else find_ground(frame)
        self._note_frame(frame, result, world_from_camera, ground)
        rough_m = result.measurements.rough_centers_m
        steady_m = (result.tracks or result.measurements).centers_m
        places_m = moved(world_from_camera, np.where(np.isnan(steady_m), rough_m, steady_m)).tolist()
        seen = {}
        for fruit, place_m, center_m in zip(result.fruits, places_m, rough_m, strict=True):
            if fruit.visible > 0:
                seen[key := fruit.track_id or len(self._tracks) + 1] = fruit
                track = self._tracks.setdefault(key, _Track(frame.index, epoch))
                self._note(track, fruit, result, place_m, float(center_m[2]))
                track.on_ground += ground is not None and ground.bears(center_m, fruit.diameter_mm or 0)
        if self._files:
            self._keys_in_photos[frame.index] = list(seen)
        self._keep_last_picture(seen)
        self._last = frame, seen

    def close(self) -> None:
        pass

    def _note_frame(self, frame: Frame, result: Result, world_from_camera: Array, ground: Ground | None) -> None:
        self._frames += 1
        self._ground_frames += ground is not None
        self._has_depth |= bool(result.depth_valid)
        self._meter.add(frame)
        self._faults.add(result)
        self._way.add(world_from_camera, frame.camera)
        if not self._day and CALENDAR_NS[0] < (stamp_ns := frame.stamp_ns or 0) < CALENDAR_NS[1]:
            self._day = date.fromtimestamp(stamp_ns / 1e9)
        if (pose := result.base_from_camera) is not None:
            self._first_pose = pose if self._first_pose is None else self._first_pose
            if not np.allclose(pose, self._first_pose, atol=0.005):  # a fixed mount says nothing of the way driven
                self._base_frame = result.base_frame or ""

    def _note(self, track: _Track, fruit: Fruit, result: Result, place_m: list[float], depth_m: float) -> None:
        track.labels[fruit.label] += 1
        track.trusted += fruit.score >= result.detections.trusted_score or not self._tracker
        track.visible = max(track.visible, fruit.visible)
        track.near += depth_m <= self._max_range_m
        track.far += depth_m > self._max_range_m
        track.unchecked += bool(depth_fault(result.findings))
        track.range_m = depth_m if depth_m > 0 else track.range_m
        track.skin = fruit.hue_deg, fruit.blush
        if result.faults:
            return
        if fruit.diameter_mm:
            track.sizes_mm = fruit.diameter_mm, fruit.diameter_sd_mm, fruit.length_mm
        track.base_m = fruit.center_base_m or track.base_m
        if not np.isnan(place_m[2]):
            track.position_m = place_m[0], place_m[1], place_m[2]

    def _keep_last_picture(self, now_seen: dict[int, Fruit]) -> None:
        """If a fruit that may count, and is in no image yet, has just gone out of sight."""
        if self._last is None:
            return
        frame, seen = self._last
        gone = (self._tracks[key] for key in seen.keys() - now_seen.keys())
        if any(track.trusted and track.near >= track.far and not track.picture for track in gone):
            name = self._pictures.keep(frame.index, frame.color, seen)
            for key, fruit in seen.items():
                if fruit.visible > (track := self._tracks[key]).picture_worth:
                    track.picture, track.picture_frame, track.picture_worth = name, frame.index, fruit.visible

    def finish(self, skipped: list[str]) -> Pass:
        self._keep_last_picture({})
        groups = sorted(self.fruit_tracks(), key=self._has_fallen)
        ids = {key: number for number, group in enumerate(groups, 1) for key in group}
        direction = self._way.direction if self._has_depth else None
        every = [self._counted(number, group, direction) for number, group in enumerate(groups, 1)]
        hanging = len(groups) - sum(map(self._has_fallen, groups))
        fruits, fallen = every[:hanging], every[hanging:]
        pictures, thumbnails = self._pictures.finish(ids, fruits, fallen)
        photos = [self._photo(index, ids) for index in range(len(self._files))]
        range_m = statistics.median([*filter(None, (self._tracks[key].range_m for key in ids))] or [0])
        return Pass(
            frames=self._frames,
            tracked=bool(self._tracker),
            has_depth=self._has_depth,
            position_frame=self._base_frame,
            length_m=None if direction is None else round(self._way.length_m, 2),
            fruits=fruits,
            left_out=dict(Counter(filter(None, self._verdicts().values()))),
            lost_frames=self._tracker.lost_frames if self._tracker else 0,
            restarts=self._tracker.resets if self._tracker else 0,
            quality=self._meter.quality(),
            skipped=skipped,
            pictures=pictures,
            thumbnails=thumbnails,
            day=min((photo.taken.day for photo in photos if photo.taken.day), default=self._day),
            stretch_m=None if direction is None else self._way.stretch_m(direction, range_m),
            ground_seen=bool(fallen) or self._ground_frames > GROUND_SEEN * self._frames,
            fallen=fallen,
            photos=photos,
            faults=self._faults.faults(),
            unposed_frames=self._faults.unposed_frames,
            no_pose=self._faults.no_pose,
        )

    def fruit_tracks(self) -> list[list[int]]:
        """The tracks of each fruit that counts."""
        kept = {key: self._tracks[key] for key, verdict in self._verdicts().items() if not verdict}
        return _same_fruit(kept, merge=bool(self._tracker))

    def _verdicts(self) -> dict[int, str]:
        return {key: self._objection(self._tracks[key], sure) for key, sure in _confidence(self._tracks).items()}

    def _objection(self, track: _Track, sure: bool) -> str:
        if track.far > track.near:
            return BEYOND
        if not sure:
            return DOUBTFUL
        return UNRANGED if self._has_depth and not (track.near or track.unchecked) else ""

    def _has_fallen(self, keys: list[int]) -> bool:
        tracks = [self._tracks[key] for key in keys]
        return sum(track.on_ground for track in tracks) > ON_THE_GROUND * sum(track.near for track in tracks)

    def _photo(self, index: int, ids: dict[int, int]) -> Photo:
        path, keys = self._files[index], self._keys_in_photos.get(index)
        own = None if keys is None else sorted({ids[key] for key in keys if key in ids})
        return Photo(text_name(path.name), read_taken(path), own)

    def _counted(self, number: int, keys: list[int], direction: Array | None) -> CountedFruit:
        tracks = [self._tracks[key] for key in keys]
        best = min(tracks, key=lambda track: track.sizes_mm[1] or np.inf)
        shown = max(tracks, key=lambda track: track.picture_worth)
        hue_deg, blush = max(tracks, key=lambda track: (track.skin[0] is not None, track.labels.total())).skin
        along_m = None if direction is None or best.position_m is None else round(float(direction @ best.position_m), 3)
        return CountedFruit(
            number,
            sum((track.labels for track in tracks), Counter[str]()).most_common(1)[0][0],
            best.base_m if self._base_frame else best.position_m,
            along_m,
            *best.sizes_mm,
            views=sum(track.labels.total() for track in tracks),
            visible=max(track.visible for track in tracks),
            first_frame=tracks[0].first_frame,
            picture=shown.picture,
            hue_deg=hue_deg,
            blush=blush,
            photo=shown.picture_frame if self._files else None,
        )


def _confidence(tracks: dict[int, _Track]) -> dict[int, bool]:
    """Which tracks count: True for a fruit, and False for one of low confidence. A mere glimpse has no entry."""
    # In a set of images that barely overlap, no fruit can be seen three times.
    sightings = [track.labels.total() for track in tracks.values() if track.trusted]
    typical = statistics.median([count for count in sightings for _ in range(min(count, 100))] or [0])
    needed = MIN_SIGHTINGS if typical >= 3 * MIN_SIGHTINGS else 1
    return {key: track.trusted >= needed for key, track in tracks.items() if track.labels.total() >= needed}


def _same_fruit(tracks: dict[int, _Track], *, merge: bool) -> list[list[int]]:
    """Groups tracks that lie inside one another."""
    groups: dict[int, list[int]] = {}
    cells: dict[tuple[int, ...], list[int]] = {}
    for key, track in tracks.items():
        twin = None
        if merge and track.position_m and (diameter_mm := track.sizes_mm[0]):
            cell = np.floor(np.divide(track.position_m, 0.1)).astype(int)
            around = (
                other for step in np.ndindex(3, 3, 3) for other in cells.get((track.epoch, *(cell + step - 1)), ())
            )
            twin = next((other for other in around if _overlap(track, tracks[other], diameter_mm)), None)
            if twin is None:
                cells.setdefault((track.epoch, *cell), []).append(key)
        groups.setdefault(twin or key, []).append(key)
    return list(groups.values())


def _overlap(later: _Track, earlier: _Track, diameter_mm: float) -> bool:
    gap_mm = 1000 * np.linalg.norm(np.subtract(later.position_m or 0, earlier.position_m or 0))
    return bool(gap_mm < SAME_FRUIT * diameter_mm)
