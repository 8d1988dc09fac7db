"""ros/ as a package. Run the build through .ci/ros, which has colcon and ament."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fastfruit import Config

PACKAGE = Path(__file__).parents[2] / "ros"


def test_it_has_the_projects_version():
    version = re.search('^version = "(.*)"', (PACKAGE.parent / "pyproject.toml").read_text(), re.MULTILINE)[1]
    assert ElementTree.parse(PACKAGE / "package.xml").findtext("version") == version


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--symlink-install"]])
def test_colcon_builds_it_and_ament_finds_its_files(tmp_path, flags):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/fastfruit_ros").symlink_to(PACKAGE)
    build = ["colcon", "build", *flags, "--cmake-args", f"-DCMAKE_PREFIX_PATH={sys.prefix}"]
    subprocess.run(build, cwd=tmp_path, check=True, timeout=120)
    ask = "import ament_index_python as index; print(index.get_package_share_directory('fastfruit_ros'))"
    command = ["bash", "-c", 'source install/setup.bash && "$0" -c "$1"', sys.executable, ask]
    share = Path(subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60).strip())
    assert share.is_relative_to(tmp_path / "install")
    for name in ("fastfruit.launch.py", "fastfruit.rviz"):
        assert (share / name).read_bytes() == (PACKAGE / name).read_bytes()
    assert Config.load(share / "settings.toml") == Config()
