PYTHON ?= python3
BIN := .venv/bin
MODEL := SmolLM2-360M-Instruct
EDITED := target.system_prompt=benchmarks/support/prompts/system-edited.md

# Hundreds of tests start the gate anew, and each would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-system mutation lint local-model requirements

demo: .venv/installed
	PATH=$(CURDIR)/$(BIN):$$PATH examples/from-a-prompt/demo.sh
	@echo
	@echo "=== A larger suite, with a history: the unchanged prompt passes"
	$(BIN)/gate check 2> .venv/demo.log || { cat .venv/demo.log; exit 1; }
	@printf '\n=== After this edit, the gate fails the build\n'
	@diff benchmarks/support/prompts/system.md benchmarks/support/prompts/system-edited.md || true
	$(BIN)/gate check --set $(EDITED) 2> .venv/demo.log; test $$? = 1 || { cat .venv/demo.log; exit 1; }

test: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m "not system"

test-system: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile -m system

# Starts afresh, because mutmut keeps a mutant's result when only the tests change.
mutation: .venv/installed-dev .venv/installed-mutation
	rm -rf mutants
	$(BIN)/mutmut run $(if $(JOBS),--max-children $(JOBS))
	@$(BIN)/mutmut results
	@$(BIN)/mutmut export-cicd-stats > /dev/null
	@$(BIN)/python -c 'import json, sys; n = json.load(sys.stdin); \
		print("Killed {killed} of {total} mutants: {0:.1%}".format(n["killed"] / n["total"], **n))' \
		< mutants/mutmut-cicd-stats.json

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

local-model: .venv/installed .tools/$(MODEL).gguf
	@PATH=.tools/bin:$$PATH command -v llama-server > /dev/null || $(MAKE) .tools/bin/llama-server

# The image's pinned packages. Needs uv.
requirements:
	uv pip compile pyproject.toml --generate-hashes --python-version 3.11 --python-platform linux \
		--no-header --no-annotate --upgrade --output-file requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/installed

.tools/$(MODEL).gguf: | .venv/installed-local-model
	@mkdir -p .tools
	$(BIN)/python examples/local-model/convert.py HuggingFaceTB/$(MODEL) $@

.tools/bin/llama-server:
	@command -v micromamba > /dev/null || { echo "Install llama.cpp, or micromamba to get it."; exit 2; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/llama --channel conda-forge 'llama.cpp=*=cpu*'
	@mkdir -p $(@D) && ln -sf ../llama/bin/llama-server $@

.tools/bin/actionlint:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/actionlint --channel conda-forge actionlint
	@mkdir -p $(@D) && ln -sf ../actionlint/bin/actionlint $@

# GitHub's OpenAPI description, which the tests hold the action's requests to.
.tools/github-api.json:
	mkdir -p .tools && cd .tools && npm pack --silent @octokit/openapi@24.0.0
	tar --extract --to-stdout --file .tools/octokit-openapi-24.0.0.tgz package/generated/api.github.com.json > $@
	rm .tools/octokit-openapi-24.0.0.tgz

.SECONDARY:
