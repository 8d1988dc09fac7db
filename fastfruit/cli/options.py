"""The options that commands share. One with the name of a `Config` field sets that field."""

from pathlib import Path
from typing import Annotated

import typer

from fastfruit.config import Config
from fastfruit.crops import CROPS
from fastfruit.methods import METHODS

_DEFAULT = Config()
_LISTS = ("rate_hz", "priority", "classes", "workspace_m", "pick_diameter_mm", "pick_blush", "plausible_mm")
_POSES = ("base_from_camera", "flange_from_camera")

Method = Annotated[str | None, typer.Option(help=f"One of: {', '.join(METHODS)}.", show_default=_DEFAULT.method)]
Model = Annotated[str | None, typer.Option(help="A model folder, or a YOLO export.", metavar="PATH")]
CropName = Annotated[
    str | None, typer.Option(help=f"One of: {', '.join(CROPS)}.", metavar="NAME", show_default=str(_DEFAULT.crop))
]
Quality = Annotated[
    str | None, typer.Option(help="fast, or accurate, which takes seconds a frame.", show_default=_DEFAULT.quality)
]
Classes = Annotated[str | None, typer.Option(help="The classes to report.", metavar="NAME,...", show_default="all")]
Camera = Annotated[
    Path | None, typer.Option(help="A camera file. It replaces the source's own calibration.", metavar="FILE")
]
BallMm = Annotated[float | None, typer.Option(help="Size photos from a tennis ball of this diameter in them.")]
MarkerMm = Annotated[float | None, typer.Option(help="Size photos from an ArUco marker with this side.")]
DistanceM = Annotated[float | None, typer.Option(help="Size photos that were taken this far from the fruit.")]
MinScore = Annotated[
    float | None,
    typer.Option(help="Report only fruit with at least this score, from 0 to 1.", show_default=str(_DEFAULT.min_score)),
]
Threads = Annotated[int | None, typer.Option(help="The number of threads to use.", show_default=str(_DEFAULT.threads))]
Device = Annotated[str | None, typer.Option(help="auto, cpu, gpu, cuda or tensorrt.", show_default=_DEFAULT.device)]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="A TOML file of settings. Options override it.", metavar="FILE")
]
Hue = Annotated[
    str | None, typer.Option(help="For gray-patch: a colour, an angle, or an image of the fruit.", show_default="red")
]
Stages = Annotated[
    bool | None, typer.Option("--stages", help="Also save images of the method's partial results under --out.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Out = Annotated[Path | None, typer.Option(help="A new folder for results, images and settings.", metavar="DIR")]

Fps = Annotated[
    float | None, typer.Option(help="A camera's rate, or that of frames without stamps.", show_default="30")
]
Resolution = Annotated[str | None, typer.Option(help="The size of a camera's colour image.", metavar="WxH")]
ExposureMs = Annotated[float | None, typer.Option(help="A camera's colour exposure.", show_default="automatic")]
Realtime = Annotated[bool | None, typer.Option("--realtime", help="Play a file at its own rate, like a camera.")]
Topics = Annotated[str | None, typer.Option(help="Which camera to read: a prefix, or COLOR,DEPTH.", metavar="TOPICS")]
Rates = Annotated[str | None, typer.Option("--rate", help="The highest frame rate of each job.", metavar="HZ,...")]
Priorities = Annotated[
    str | None, typer.Option(help="The priority of each job. A higher one runs first.", metavar="N,...")
]
BaseFrame = Annotated[str | None, typer.Option(help="The robot's frame, to give positions in.", metavar="NAME")]
Track = Annotated[
    bool | None,
    typer.Option(
        "--track/--no-track", help="Follow fruit over the frames.", show_default="for recordings, videos and cameras"
    ),
]
BaseFromCamera = Annotated[str | None, typer.Option(help="A fixed camera's pose.", metavar="X,Y,Z,QX,QY,QZ,QW")]
FlangeFromCamera = Annotated[
    str | None, typer.Option(help="A wrist camera's pose on the flange.", metavar="X,Y,Z,QX,QY,QZ,QW")
]
TrajectoryFile = Annotated[Path | None, typer.Option(help="The camera's poses, or the flange's.", metavar="FILE")]
GripperRadius = Annotated[
    float | None, typer.Option(help="The gripper's outer radius. With it, each fruit gets a pick target or a reason.")
]
Fingers = Annotated[
    int | None,
    typer.Option(
        help="The number of the gripper's fingers. Their outside is at its radius.", show_default="a solid gripper"
    ),
]
FingerWidth = Annotated[
    float | None, typer.Option(help="The width of each finger.", show_default=f"{_DEFAULT.finger_width_mm:g}")
]
TouchLeaves = Annotated[bool | None, typer.Option("--touch-leaves", help="The gripper may push leaves a little.")]
PickBlush = Annotated[
    str | None, typer.Option(help="Pick only fruit whose fraction of red skin is in this range.", metavar="LOW,HIGH")
]
Plausible = Annotated[
    str | None, typer.Option(help="The fruit's possible diameters.", metavar="MIN,MAX", show_default="the crop's")
]
Workspace = Annotated[
    str | None,
    typer.Option(help="The box that the arm may reach into, in the robot's frame.", metavar="X0,Y0,Z0,X1,Y1,Z1"),
]
PickDiameter = Annotated[
    str | None, typer.Option(help="Pick only fruit with a diameter in this range.", metavar="MIN,MAX")
]
PickMinScore = Annotated[
    float | None,
    typer.Option(help="Pick only fruit with at least this score.", show_default=str(_DEFAULT.pick_min_score)),
]
Ros = Annotated[bool, typer.Option("--ros", help="Publish the results in ROS 2.")]
View = Annotated[bool, typer.Option("--view", help="Show the newest frame on a web page.")]
ViewAddress = Annotated[str, typer.Option(help="Where --view listens. It has no password.", metavar="HOST:PORT")]
Serve = Annotated[
    bool, typer.Option("--serve", help="Give results, and take poses and marks, over HTTP and WebSocket.")
]
ServeAddress = Annotated[
    str, typer.Option(help="Where --serve listens. Any address but loopback needs a token.", metavar="HOST:PORT")
]
ServeTokenFile = Annotated[
    Path | None, typer.Option(help="A file with the token of --serve.", metavar="FILE", show_default="$FASTFRUIT_TOKEN")
]


def configure(context: typer.Context) -> Config:
    flags = {name: value for name, value in context.params.items() if name in Config.__struct_fields__}
    flags |= {name: [item.strip() for item in flags[name].split(",")] for name in _LISTS + _POSES if flags.get(name)}
    file = context.params.get("config_file")
    return (Config.load(file) if file else _DEFAULT).replace(**flags)
