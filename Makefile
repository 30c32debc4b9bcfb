PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt -e

ON_RAY := tests/data/test_import.py tests/serving tests/training

.PHONY: demo test test-ray test-rest lint system-packages

demo: .venv/.base
	$(BIN)/descant sing examples/lantern.musicxml --prompt "gentle piano ballad" --out out/demo --overwrite

test: .venv/.dev system-packages
	$(MAKE) -k -j2 test-ray test-rest

# The tests on Ray often leave a core idle, and the rest fill it.
test-ray: .venv/.dev
	$(BIN)/pytest -q $(ON_RAY)

test-rest: .venv/.dev
	OMP_NUM_THREADS=1 nice $(BIN)/pytest -q $(ON_RAY:%=--ignore=%)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests render a practice corpus, which needs FluidSynth, a SoundFont, eSpeak NG and gcin-voice, run MLflow on
# PostgreSQL, and drive the studio in Chromium.
system-packages: .venv/.dev
	@$(BIN)/python -c "from descant.data.practice import band, syllables; band.find_synthesizer(); syllables.find_recordings()" \
	  2>/dev/null && command -v espeak-ng >/dev/null && command -v chromium >/dev/null && \
	  { command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } >/dev/null 2>&1 || { \
	  command -v apt-get >/dev/null || { echo "Install PostgreSQL, Chromium and the packages of docs/corpus.md." >&2; exit 1; }; \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update -qq && \
	  $$sudo apt-get install -y -qq --no-install-recommends chromium espeak-ng fluidsynth fluid-soundfont-gm gcin-voice postgresql; }

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@ .venv/.base
