PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint pictures

demo: .venv/has-package
	$(BIN)/robustsep verify breast_cancer --plot demo.png --force

test: .venv/has-tools
	$(BIN)/pytest -q -n 2 -m "not notebooks and not install"

# The notebooks, every way of installing, and the oldest versions of the dependencies.
test-slow: .venv/has-tools
	$(BIN)/pytest -q -m "notebooks or install"

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The gallery, the README's picture and the notebooks' outputs.
pictures: .venv/has-tools
	$(BIN)/python docs/remake.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-tools: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[test,lint]"
	touch $@ .venv/has-package
