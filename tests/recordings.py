"""Files in the layouts of other makers' tools."""

import json
import struct


def azure_calibration(distortion=(0,) * 10):
    """At 720p, the colour has f = 600 and its principal point at (639.5, 367). The narrow depth mode has f = 512."""

    def camera(location, size, fractions, x_m):
        model = "CALIBRATION_LensDistortionModelBrownConrady"
        return {
            "Intrinsics": {"ModelParameters": [*fractions, *distortion], "ModelType": model},
            "Location": f"CALIBRATION_CameraLocation{location}",
            "Rt": {"Rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1], "Translation": [x_m, 0, 0]},
            "SensorWidth": size[0],
            "SensorHeight": size[1],
        }

    color = camera("PV0", (4096, 3072), (0.5, 0.5078125, 0.46875, 0.625), -0.032)
    return {"CalibrationInformation": {"Cameras": [camera("D0", (1024, 1024), (0.5,) * 4, 0), color]}}


def element(key, *parts):
    """Of Matroska."""
    body = b"".join(
        p.to_bytes(4, "big") if isinstance(p, int) else p.encode() if isinstance(p, str) else p for p in parts
    )
    return bytes.fromhex(key) + (1 << 28 | len(body)).to_bytes(4, "big") + body


def azure_recording(tracks, captures, calibration=True):
    """`tracks` gives each name's width, height and FourCC. Each capture has an image's bytes, or None, for each."""
    entries = [
        element(
            "AE",
            *(element("D7", number), element("73C5", number), element("83", 1), element("536E", name)),
            element("86", "V_MS/VFW/FOURCC"),
            element("63A2", struct.pack("<IiiHH4s20x", 40, width, height, 1, 16, code)),
            element("E0", element("B0", width), element("BA", height)),
        )
        for number, (name, (width, height, code)) in enumerate(tracks.items(), 1)
    ]
    clusters = [
        element(
            "1F43B675",
            element("E7", 200_000 * index),
            *(
                element("A0", element("A1", struct.pack(">BhB", 128 + number, 100 * (number - 1), 0), data))
                for number, data in enumerate(capture, 1)
                if data is not None
            ),
        )
        for index, capture in enumerate(captures)
    ]
    file = (
        element("466E", "calibration.json"),
        element("4660", "application/octet-stream"),
        element("46AE", 9),
        element("465C", json.dumps(azure_calibration())),
    )
    attachments = [element("1941A469", element("61A7", *file))] * calibration
    header = element("1549A966", element("2AD7B1", 1000)), element("1654AE6B", *entries), *attachments
    return element("1A45DFA3", element("4282", "matroska")) + element("18538067", *header, *clusters)


def viewer_metadata(stream, camera):
    return (
        f"Frame Info: \nType,{stream}\nFrame Number,1\nTimestamp (ms),1700000000000.00\nResolution x,{camera.width}\n"
        f"Resolution y,{camera.height}\n\nIntrinsic:,\nFx,{camera.fx:f}\nFy,{camera.fy:f}\nPPx,{camera.cx:f}\n"
        f"PPy,{camera.cy:f}\nDistorsion,Brown Conrady\n"
    )
