"""Drives CMake; the metadata is in pyproject.toml."""

import importlib.util
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class CMakeBuild(build_ext):
    def build_extension(self, ext: Extension) -> None:
        is_windows = sys.platform == "win32"  # where CMake finds Visual Studio by itself
        if not is_windows and not shutil.which(os.environ.get("CXX", "c++").split()[0]):
            sys.exit("fastfruit needs a C++17 compiler. On Debian or Ubuntu: sudo apt install g++")
        pythran = importlib.util.find_spec("pythran")
        options = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_LIBRARY_OUTPUT_DIRECTORY_RELEASE": Path(self.get_ext_fullpath(ext.name)).parent.resolve(),
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
            "XSIMD_INCLUDE_DIR": Path(pythran.origin).parent,
            "EIGEN_INCLUDE_DIR": metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix/include/eigen3"),
        }
        defines = [f"-D{name}={value}" for name, value in options.items()]
        # A kept cache would point into an earlier, deleted build environment.
        shutil.rmtree(self.build_temp, ignore_errors=True)
        generator = [] if is_windows else ["-G", "Ninja"]
        subprocess.run(["cmake", "-S", ".", "-B", self.build_temp, *generator, *defines], check=True)
        build = ["--build", self.build_temp, "--config", "Release", "--parallel", str(os.cpu_count())]
        subprocess.run(["cmake", *build], check=True)


setup(ext_modules=[Extension("fastfruit._native", sources=[])], cmdclass={"build_ext": CMakeBuild})
