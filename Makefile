PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint docs pictures

demo: .venv/has-package
	$(BIN)/robustsep verify breast_cancer --plot demo.png --force

test: .venv/has-tools
	$(BIN)/pytest -q -n 2 -m "not notebooks and not install"

# The checker's mutants, the notebooks, JupyterLab, the manual's site, every way of installing, and the oldest dependencies.
test-slow: .venv/has-tools
	$(BIN)/python -m tests.checker.mutation.run
	$(BIN)/pytest -q -m "notebooks or install"

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual and the notebooks as a static site, with a search.
docs: .venv/has-tools
	$(BIN)/sphinx-build -q --fresh-env --fail-on-warning -c docs . build/site
	@echo "Open build/site/index.html"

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
