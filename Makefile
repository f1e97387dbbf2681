PYTHON ?= python3
BIN = .venv/bin
# Two test processes with one thread each: small matrices gain nothing from more.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2

.PHONY: demo test test-slow test-oldest test-bare lint peers
.PRECIOUS: .venv/has-%

demo: .venv/has-demo
	$(BIN)/python examples/nuclear_masses/demo.py results/demo

test: .venv/has-demo .venv/has-dask .venv/has-test
	$(PYTEST)

test-slow: .venv/has-demo .venv/has-dask .venv/has-test
	$(PYTEST) -m slow

# The least version of each dependency that pyproject.toml allows.
test-oldest: .venv/has-uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable ".[test,dask,demo]"
	$(subst $(BIN),.venv/oldest/bin,$(PYTEST))

# None of the extras.
test-bare: .venv/has-uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/bare
	$(BIN)/uv pip install --quiet --python .venv/bare --editable . hypothesis pytest pytest-xdist
	$(subst $(BIN),.venv/bare/bin,$(PYTEST))

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: .venv/has-peers

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
