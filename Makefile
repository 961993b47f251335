PYTHON ?= python3
BIN := .venv/bin
# Each core has its own test process, and idle BLAS threads would spin beside them.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -p tests.support.no_skips -n auto --dist loadgroup
# The tests start hundreds of processes, and each would otherwise compile the project afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-long test-services test-faults test-verdicts test-install lint bench requirements

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/studyvault demo $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) -m "not long" $(ARGS)

test-long: .venv/.installed-dev
	$(PYTEST) -m long $(ARGS)

# The tests that touch a database or a site, on PostgreSQL, Redis and S3. .ci/run installs those.
test-services: .venv/.installed-dev
	$(PYTEST) -p tests.support.consortium $(ARGS)

test-faults: .venv/.installed-dev
	$(BIN)/python -m benchmarks.faults --faults 6 $(ARGS)

test-verdicts: .venv/.installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.verdicts --quick $(ARGS)

test-install:
	PYTHON=$(PYTHON) bash tests/apps/operations/install.sh $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	bash benchmarks/setup.sh
	$(BIN)/python -m benchmarks.run $(ARGS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
requirements:
	uv pip compile -q --universal --upgrade --python-version 3.15 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --upgrade --python-version 3.15 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/.installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo ".venv needs Python 3.15 or later. Delete .venv, and run make with PYTHON=python3.15." >&2; exit 1; }
	$(BIN)/python -m pip install -q $(PIP_OPTIONS) -r requirements.txt
	$(BIN)/python -m pip install -q --no-deps -e .
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(BIN)/python -m pip install -q $(PIP_OPTIONS) -r requirements-dev.txt
	touch $@
