# Each target installs what it needs. Tools that the system lacks go into .tools.
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/uv/bin:$(CURDIR)/.tools/redis/bin

.PHONY: serve test lint bench load soak calibrate casebook generate setup

serve: setup  ## ARGS="--port 9000" passes options on
	exec .venv/bin/fda serve $(ARGS)

test: export WITH_BROWSER = 1
test: setup
	.venv/bin/pytest -n 2 --dist worksteal $(ARGS)

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: GROUPS = --group peers
bench: setup
	.venv/bin/python -m benchmarks $(ARGS)

load: setup
	.venv/bin/python -m benchmarks.load

soak: setup
	.venv/bin/python -m benchmarks.soak $(ARGS)

calibrate: setup
	.venv/bin/python -m benchmarks.calibration $(ARGS)

casebook: setup  ## its pictures
	.venv/bin/python -m scripts.casebook

generate: setup  ## the OpenAPI document, the field reference and the casebook's pages
	.venv/bin/python -m scripts.generate

setup:
	@sh scripts/setup.sh $(GROUPS)
