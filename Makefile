PYTHON ?= python3
INSTALL = .venv/bin/pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: install demo test lint

install: .venv/installed

demo: .venv/installed
	.venv/bin/wordvec demo

test: .venv/installed-test
	.venv/bin/pytest

lint: .venv/installed-lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) -e '.[$*]'
	touch $@
