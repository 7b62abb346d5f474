PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# What follows Snakemake's --config, as in CONFIG="experiment=quick".
CONFIG ?=
TARGETS := report test test-slow install constraints

# Any other KEY=VALUE is an override, as in: make report experiment=quick train.total_steps=2000000
# The build checks them. Neither make nor the shell may expand one, so none is exported.
GIVEN := $(foreach KEY,$(.VARIABLES),$(if $(findstring command line,$(origin $(KEY))),$(KEY)))
KEYS := $(sort $(filter-out PYTHON BIN INSTALLED CONFIG,$(GIVEN)))
OVERRIDES := $(foreach KEY,$(KEYS),$(if $(filter-out hydra,$(KEY)),$(KEY)=)$(value $(KEY)))
MAKEOVERRIDES :=
define NEWLINE


endef
ifneq ($(KEYS),)
unexport $(KEYS)
ifneq ($(CONFIG),)
$(error CONFIG can't go with other settings; give them all as KEY=VALUE)
endif
override CONFIG := 'hydra=$(subst ','\'',$(subst $(NEWLINE), ,$(OVERRIDES)))'
endif

# Or make would build the default report first, and only then refuse the stray word.
ifneq ($(filter-out $(TARGETS) $(INSTALLED),$(MAKECMDGOALS)),)
$(error $(firstword $(filter-out $(TARGETS) $(INSTALLED),$(MAKECMDGOALS))): is no target; \
	give one of $(TARGETS), and each setting as KEY=VALUE, such as experiment=quick)
endif

.PHONY: $(TARGETS)

report: $(INSTALLED)
	$(BIN)/snakemake --cores all results/report.html $(if $(CONFIG),--config $(CONFIG))

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@# Or both of pytest's workers would compile the same code.
	$(BIN)/python -c "from ccpipe.pipeline.dag.compile import fill_cache; fill_cache()"
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow --numprocesses 2

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins every package anew, after a change to pyproject.toml. It needs uv.
constraints:
	uv pip compile --universal --extra dev --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml
