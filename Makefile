# Every target sets itself up in a private environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := pyproject.toml setup.py CMakeLists.txt $(shell find cpp -type f)

# A plain install on ARM leaves ONNX Runtime out, for a Jetson's GPU build. This private one takes the CPU build.
JETSON := $(findstring tegra,$(shell uname -r))
BOARD_PACKAGES := onnxruntime $(if $(JETSON),'numpy<2')

.PHONY: demo test lint clean

demo: $(VENV)/.installed
	@$(BIN)/fastfruit demo

test: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist fastfruit.egg-info fastfruit/_native.*.so

$(VENV)/.installed: $(NATIVE)
	@command -v $(firstword $(CXX)) >/dev/null || \
		{ echo "fastfruit needs a C++17 compiler, and $(CXX) is missing. On Debian or Ubuntu: sudo apt install g++"; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
		{ echo "fastfruit needs Python 3.10 or later. Name one, as in: make demo PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -c 'import os, sysconfig; assert os.path.exists(sysconfig.get_path("include") + "/Python.h"); import ensurepip' 2>/dev/null || \
		{ echo "fastfruit needs Python's headers and venv. On Debian or Ubuntu: sudo apt install python3-dev python3-venv"; exit 1; }
	@echo "Building fastfruit in $(VENV); this takes a minute or two."
	@$(PYTHON) -m venv $(VENV)
	@CXX="$(CXX)" $(BIN)/pip install --quiet --disable-pip-version-check --editable . $(BOARD_PACKAGES)
	@touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $< $(BOARD_PACKAGES)
	@touch $@
