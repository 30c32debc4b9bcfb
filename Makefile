PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt -e

.PHONY: demo test lint system-packages

demo: .venv/.base
	$(BIN)/descant sing examples/lantern.musicxml --prompt "gentle piano ballad" --out out/demo --overwrite

test: .venv/.dev system-packages
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests render a practice corpus, which needs FluidSynth, a SoundFont and gcin-voice, run MLflow on PostgreSQL,
# and drive the studio in Chromium.
system-packages: .venv/.dev
	@$(BIN)/python -c "from descant.data.practice import band, syllables; band.find_synthesizer(); syllables.find_recordings()" \
	  2>/dev/null && command -v chromium >/dev/null && \
	  { command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } >/dev/null 2>&1 || { \
	  command -v apt-get >/dev/null || { echo "Install PostgreSQL, Chromium and the packages of docs/corpus.md." >&2; exit 1; }; \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update -qq && \
	  $$sudo apt-get install -y -qq --no-install-recommends chromium fluidsynth fluid-soundfont-gm gcin-voice postgresql; }

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@ .venv/.base
