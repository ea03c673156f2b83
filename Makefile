# `make demo` and `make test` set up all that they need, in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test bench weights potato-weights

demo: .venv/base
	mkdir -p out
	cd out && "$(BIN)/python" ../examples/demo.py

test: .venv/test
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile

# Installs the peers, and times every interface beside its equivalent.
bench: .venv/bench
	"$(BIN)/python" examples/benchmarks/everything.py

# Fits the default method anew, on generated scenes: about two hours on one core.
weights: .venv/test
	"$(BIN)/python" -m fiber.networks._default

# Fits the potato finder anew, on generated scenes: half an hour on one core.
potato-weights: .venv/test
	"$(BIN)/python" -m potato._fitting

.venv/base: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/test .venv/bench: .venv/%: .venv/base
	$(INSTALL) ".[deep,$*]"
	touch $@
