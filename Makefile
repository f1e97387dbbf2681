PYTHON ?= python$(shell cat .python-version)
BIN = .venv/bin
# Two test processes with one thread each: small matrices gain nothing from more.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2

.PHONY: demo test test-slow test-bare lint peers
.PRECIOUS: .venv/has-%

demo: .venv/has-demo
	$(BIN)/python examples/nuclear_masses/demo.py results/demo

test: .venv/has-demo .venv/has-dask .venv/has-test
	$(PYTEST)

test-slow: .venv/has-demo .venv/has-dask .venv/has-test
	$(PYTEST) -m slow

# None of the extras.
test-bare:
	$(PYTHON) -m venv --clear .venv/bare
	.venv/bare/bin/python -m pip install --quiet --editable . hypothesis pytest pytest-xdist
	$(subst $(BIN),.venv/bare/bin,$(PYTEST))

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: .venv/has-peers

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
