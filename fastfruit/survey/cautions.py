"""What a reader must know of a pass before believing its figures."""

from fastfruit.checks.findings import TIMING
from fastfruit.survey.records import BEYOND, DOUBTFUL, UNRANGED, VERSION, Fault, Pass

WARN_SHARE = 0.2  # of the frames
LATE_SHARE = 0.1  # of the frames: depth that comes late more rarely is a passing thing
_COUNTED_WITHOUT = {
    "poses": "The fruit was counted from the images alone, without the poses.",
    "depth": "The fruit was counted from the colour alone. It has no sizes, and the next row's is not left out.",
}


def failed_checks(found: Pass) -> list[Fault]:
    return [fault for fault in found.faults if fault.check != TIMING or fault.frames > LATE_SHARE * found.frames]


def doubts_of(found: Pass) -> list[str]:
    """Why the count is unsure. It is marked wherever it is shown."""
    doubts = [f"the check of the {fault.check} failed" for fault in failed_checks(found)]
    return doubts + ["part of the source could not be read"] * bool(found.skipped)


def has_failed(found: Pass) -> bool:
    return bool(doubts_of(found)) or found.unposed_frames == found.frames


def warnings_of(found: Pass) -> list[str]:
    return [*_of_the_setup(found), *_of_the_images(found), *_of_the_count(found)]


def _of_the_setup(found: Pass) -> list[str]:
    warnings = [f"The count is unsure: {', and '.join(doubts)}."] if (doubts := doubts_of(found)) else []
    warnings += [f"In {fault.frames} of {found.frames} frames, {fault.message}." for fault in found.faults]
    warnings += [_COUNTED_WITHOUT[found.ignored]] if found.ignored else []
    if found.unposed_frames == found.frames:
        warnings.append(f"No frame has a pose, so the fruit has no positions: {found.no_pose}.")
    elif found.unposed_frames:
        warnings.append(f"{found.unposed_frames} of {found.frames} frames have no pose: {found.no_pose}.")
    return warnings + [f"Skipped: {reason}" for reason in found.skipped[:5]]


def _of_the_images(found: Pass) -> list[str]:
    quality = found.quality
    shares = {
        "are blurred. Drive more slowly, or shorten the exposure.": quality.blurred,
        "are overexposed. Keep the sun behind the camera, or shorten the exposure.": quality.overexposed,
        "are underexposed. Record in more light.": quality.underexposed,
        "have little depth. Keep 0.6 to 1.5 m from the canopy, and the sun out of the lens.": quality.little_depth,
    }
    return [f"{share:.0%} of the frames {text}" for text, share in shares.items() if share > WARN_SHARE]


def _of_the_count(found: Pass) -> list[str]:
    sized, left_out = sum(fruit.diameter_mm is not None for fruit in found.fruits), found.left_out
    warnings = [
        (
            not (found.has_depth or found.ignored or sized),
            "There is no depth, so fruit can be neither sized nor told from that of the next row.",
        ),
        (
            not found.tracked and found.frames > 1,
            "These are loose photos, counted one by one. A fruit that is in two of them counts twice.",
        ),
        (
            (found.has_depth or sized) and 2 * sized < len(found.fruits),
            "Under half of the fruit could be sized, so the sizes may not stand for the row.",
        ),
        (
            UNRANGED in left_out,
            f"{left_out.get(UNRANGED)} fruit never had depth, may hang in the next row, and are left out.",
        ),
        (
            found.counted_by != VERSION,
            f"Counted by fastfruit {found.counted_by}. To count it with {VERSION}, use a new --out.",
        ),
        (
            left_out.get(DOUBTFUL, 0) > max(len(found.fruits), 5),
            "More is left out for low confidence than is counted; the model may not suit this crop.",
        ),
        (
            len(found.fallen) > len(found.fruits),
            "Most of the fruit lies on the ground, and is left out. If the crop grows there, use --count-fallen.",
        ),
        (BEYOND in left_out and not (found.fruits or found.faults), "All the fruit is beyond --max-range."),
        (
            found.lost_frames > 0.02 * found.frames,
            f"The camera's motion was lost in {found.lost_frames} frames, so the count is unsure.",
        ),
        (found.restarts, f"Tracking started anew {found.restarts} times; the fruit in sight then counts twice."),
    ]
    return [text for applies, text in warnings if applies]
