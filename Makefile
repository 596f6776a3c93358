PYTHON ?= python3
VENV ?= .venv
DEMO_VENV ?= .venv-demo
AS_ROOT = $(shell [ "$$(id -u)" = 0 ] || echo sudo)

.PHONY: demo demo-site test lint handouts chromium

# Grade the sample class.
demo: $(DEMO_VENV)/installed
	$(DEMO_VENV)/bin/fairmark grade solutions/language_model data/sample_class --out results

# Serve the six assignments as a course, with the sample class.
demo-site: $(DEMO_VENV)/installed-review
	$(DEMO_VENV)/bin/python examples/term/demo.py

test: $(VENV)/installed chromium
	$(VENV)/bin/python -m compileall -q autograder
	$(VENV)/bin/pytest --numprocesses=auto --dist=loadfile --durations=10

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Rebuild assignments/ from solutions/.
handouts: $(DEMO_VENV)/installed
	$(DEMO_VENV)/bin/fairmark build solutions/*/

# The browser tests drive the system's Chromium.
chromium:
	@command -v chromium >/dev/null || { \
	  echo "Installing Chromium with apt. Without apt, put a chromium on PATH yourself." && \
	  $(AS_ROOT) apt-get update -qq && \
	  $(AS_ROOT) apt-get install -y -qq chromium libseccomp2 >/dev/null; }

$(DEMO_VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/pip install --quiet --editable .
	touch $@

$(DEMO_VENV)/installed-review: $(DEMO_VENV)/installed
	$(DEMO_VENV)/bin/pip install --quiet --editable '.[review]'
	touch $@

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@
