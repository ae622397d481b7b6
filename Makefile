PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

# The name holds the CUDA setting, so that changing it rebuilds the extension.
INSTALLED := $(VENV)/installed-cuda-$(or $(REJBENCH_CUDA),AUTO)
FASHION_MNIST := $(VENV)/share/datasets/fashion-mnist
PYTEST_IN_PARALLEL := $(VENV)/bin/pytest -n auto --maxprocesses 4 --dist loadfile -p no:benchmark

.PHONY: install repro publish text test release-check benchmark benchmark-changes certificates

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt CMakeLists.txt $(wildcard csrc/*)
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --constraint constraints.txt --editable '.[dev]'
	rm -f $(VENV)/installed-cuda-*
	touch $@

# Without apt, or if it fails, the pipeline tries the data set's own host.
$(FASHION_MNIST): | $(INSTALLED)
	-if command -v apt-get >/dev/null; then scripts/debian-fashion-mnist.sh "$(CURDIR)/$(VENV)"; fi

repro: $(INSTALLED) $(FASHION_MNIST)
	test -e .git || $(VENV)/bin/dvc config --local core.no_scm true
	$(VENV)/bin/dvc repro

# After `make repro`: the package then ships these results, and entries are ranked among them.
publish: $(INSTALLED)
	$(VENV)/bin/python -m rejbench.pipeline publish reports

text: $(INSTALLED)
	test -e .git || $(VENV)/bin/dvc config --local core.no_scm true
	$(VENV)/bin/dvc repro text/dvc.yaml

test: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/clang-format --dry-run --Werror csrc/* tests/losses/*.h tests/release/*.cpp
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(PYTEST_IN_PARALLEL) -m "not slow"

# What is too slow for `make test`, or needs the network: whole pipelines, packages, sanitizers, Dask, a real model.
release-check: $(INSTALLED)
	$(PYTEST_IN_PARALLEL) -m slow
	$(VENV)/bin/pytest tests/release

benchmark: $(INSTALLED)
	$(VENV)/bin/python -m benchmarks reports/kernels
	$(VENV)/bin/python -m benchmarks.growth reports/growth

certificates: $(INSTALLED)
	$(VENV)/bin/python -m benchmarks.certificates reports/certificates

# After `make repro` or `dvc repro report@benchmark`, whose store it starts from.
benchmark-changes: $(INSTALLED)
	$(VENV)/bin/python -m benchmarks.changes reports/changes
