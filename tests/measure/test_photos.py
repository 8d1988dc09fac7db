import json

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import ExifTags, Image
from support import exact_result, spheres_frame

import fastfruit
from fastfruit import Camera, Config, Frame, InputError, Pipeline, Tracker
from fastfruit.measure.markers import marker_pattern
from fastfruit.measure.photos import size_in_photo

CAMERA = Camera(1280, 960, 960, 960, 639.5, 479.5)  # a phone's 26 mm
CENTERS_M = [(-0.3, 0.1, 0.8375), (0.05, -0.05, 0.8375)]  # their skin lies at 0.8 m


@pytest.fixture(scope="module")
def apples():
    return exact_result(spheres_frame(CENTERS_M, camera=CAMERA), CENTERS_M).detections


def photo(**fields):
    return Frame(np.full((960, 1280, 3), 255, np.uint8), **fields)


def sized(frame, apples, balls=None, **settings):
    return size_in_photo(frame, apples, balls or apples.select(np.zeros(0, int)), Config(**settings))


def with_marker(pattern, turn, side_m=0.07):
    rotation, corners = cv2.Rodrigues(np.array(turn))[0], np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    pixels = CAMERA.project(corners * side_m / 2 @ rotation.T + (0.2, 0.15, 0.8))
    large = np.kron(pattern, np.full((40, 40), 255)).astype(np.uint8)
    own = (corners[:, :2] + 1) / 2 * len(large) - 0.5
    warp = cv2.getPerspectiveTransform(own.astype(np.float32), (4 * pixels + 1.5).astype(np.float32))
    gray = cv2.resize(cv2.warpPerspective(large, warp, (5120, 3840), borderValue=255), (1280, 960), interpolation=3)
    return Frame(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR))


@pytest.mark.parametrize("turn", [(0.0, 0, 0), (0.5, 0.3, 1.0)], ids=["facing", "tilted"])
@pytest.mark.parametrize("dictionary", [None, cv2.aruco.DICT_4X4_50, cv2.aruco.DICT_6X6_250])
def test_a_marker_gives_sizes_and_no_position(apples, turn, dictionary):
    cells = {cv2.aruco.DICT_4X4_50: 6, cv2.aruco.DICT_6X6_250: 8}.get(dictionary)
    pattern = (
        cv2.aruco.getPredefinedDictionary(dictionary).generateImageMarker(3, cells) > 0 if cells else marker_pattern()
    )
    measured = sized(with_marker(pattern, turn), apples, marker_mm=70)
    assert (measured.diameters_mm, measured.unmeasured) == (pytest.approx([75, 75], abs=1.5), [None, None])
    assert np.isnan(measured.centers_m).all()


def test_a_ball_gives_sizes_and_the_interval_allows_for_another_distance(apples):
    center_m = [(0.3, 0.2, 0.8325)]
    ball = exact_result(spheres_frame(center_m, 65, CAMERA), center_m, 65).detections
    measured = sized(photo(), apples, ball, ball_mm=65)
    assert measured.diameters_mm == pytest.approx([75, 75], abs=0.8)
    assert measured.diameter_sds_mm == pytest.approx([8.2, 8.2], abs=1)


@pytest.mark.parametrize("fields", [{"camera": CAMERA}, {"focal_px": 960}])
def test_a_distance_and_a_focal_length_give_sizes(apples, fields):
    assert sized(photo(**fields), apples, distance_m=0.8).diameters_mm == pytest.approx([75, 75], abs=0.8)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"ball_mm": 65}, "no ball"), ({"marker_mm": 70}, "no marker"), ({"distance_m": 1}, "focal length")],
)
def test_a_photo_without_its_reference_says_so(apples, settings, reason):
    measured = sized(photo(), apples, **settings)
    assert (reason in measured.unmeasured[0], np.isnan(measured.diameters_mm).all()) == (True, True)


def test_a_wrong_reference_gives_no_size(apples):
    assert "check the reference" in sized(photo(focal_px=960), apples, distance_m=8).unmeasured[0]


TAGS = ExifTags.Base
SENSOR = {TAGS.FocalLength: 27, TAGS.FocalPlaneXResolution: 1440, TAGS.FocalPlaneResolutionUnit: 3}


@pytest.mark.parametrize(
    ("tags", "focal_px"),
    [
        ({TAGS.FocalLengthIn35mmFilm: 26}, 480.7),
        (SENSOR | {TAGS.ExifImageWidth: 5184, TAGS.ExifImageHeight: 3888}, 480),
        ({TAGS.FocalLengthIn35mmFilm: 0, TAGS.FocalLength: 4.2}, None),
    ],
)
def test_the_focal_length_comes_from_exif_also_in_a_smaller_copy(tmp_path, tags, focal_px):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update(tags)
    Image.new("RGB", (640, 480)).save(tmp_path / "a.jpg", exif=exif)
    assert next(iter(fastfruit.open(tmp_path / "a.jpg"))).focal_px == pytest.approx(focal_px, abs=0.1)


def test_a_video_is_sized_and_tracked_and_depth_comes_first(view):
    by_depth = Pipeline().process(view.frame()).fruits[0]
    pipeline, tracker = Pipeline(distance_m=by_depth.center_m[2] - by_depth.diameter_mm / 2000), Tracker()
    for index in range(3):
        frame = Frame(view.color, None, view.camera, index=index, stamp_ns=index)
        fruit = tracker.update(frame, pipeline.process(frame)).fruits[0]
    assert (fruit.diameter_mm, fruit.center_m) == (pytest.approx(by_depth.diameter_mm, rel=0.04), None)
    assert fruit.diameter_sd_mm > 2 * by_depth.diameter_sd_mm
    assert pipeline.process(view.frame()).fruits[0].center_m == by_depth.center_m


def test_scales_that_cannot_be_used_are_refused():
    for settings, cause in (({"ball_mm": 65, "marker_mm": 70}, "one of"), ({"ball_mm": 0.065}, "10 to 300 mm")):
        with pytest.raises(InputError, match=cause):
            Config(**settings)
    with pytest.raises(InputError, match="cannot tell a ball"):
        Pipeline(method="gray-patch", ball_mm=65)


def test_the_printed_card_sizes_a_photo_on_the_command_line(cli, view, tmp_path):
    by_depth = Pipeline().process(view.frame()).fruits[0]
    assert cli("marker", "--out", tmp_path / "card.pdf")[0] == 0
    px_per_mm = view.camera.fx / 1000 / by_depth.center_m[2]
    page = pypdfium2.PdfDocument(tmp_path / "card.pdf")[0].render(4 * px_per_mm * 25.4 / 72).to_numpy()
    page = cv2.resize(page[..., :3], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    color = cv2.copyMakeBorder(view.color, *[len(page)] * 4, cv2.BORDER_CONSTANT)
    color[: len(page), : page.shape[1]] = page
    cv2.imwrite(str(tmp_path / "photo.png"), color)
    status, out, _ = cli("run", tmp_path / "photo.png", "--marker-mm", "70", "--json")
    middle_px = np.reshape(by_depth.box, (2, 2)).mean(axis=0) + len(page)
    fruit = min(json.loads(out)["fruits"], key=lambda f: np.abs(np.reshape(f["box"], (2, 2)) - middle_px).sum())
    assert (status, fruit["diameter_mm"]) == (0, pytest.approx(by_depth.diameter_mm, rel=0.08))
