# The way in. CMake builds; tools/setup first installs what a target needs.
# docs/internals/contributing.md describes each target and variable.

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
# zsh and sh leave the tilde of PREFIX=~/.local as it is.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
PYTEST_FLAGS = -n $(JOBS) --dist loadfile
MAKEFLAGS += --no-print-directory
# A source archive carries the bundle of web/, and so builds without Node.
IS_ARCHIVE = $(if $(wildcard .git),,$(wildcard web/dist/page.html))

.PHONY: all demo sanitized test test-unit test-cli test-sanitized test-fuzz test-browser
.PHONY: test-web test-threads test-stub test-corpus fuzz bench lint format clean
.PHONY: install uninstall package test-package test-aarch64
.NOTPARALLEL:

all: configure
	@cmake --build build --parallel $(JOBS)

demo: all
	@examples/demo

# After a user's `make`, `sudo make install` must leave nothing of root's in build/.
install: $(if $(and $(SUDO_USER),$(wildcard build/scorch)),,all)
	@DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"
	@rm -f build/install_manifest.txt

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/scorch share/doc/scorch share/man/man1/scorch.1 \
		share/man/man1/scorch-*.1 share/bash-completion/completions/scorch \
		share/zsh/site-functions/_scorch share/fish/vendor_completions.d/scorch.fish

package: setup-package all
	@tools/package $(KINDS)

sanitized: configure-sanitized
	@cmake --build build/sanitized --parallel $(JOBS) $(if $(TARGET),--target $(TARGET))

test: test-unit test-web test-cli test-sanitized test-fuzz test-browser

test-unit:
	@$(MAKE) sanitized TARGET=unit_tests
	ctest --test-dir build/sanitized --output-on-failure --no-tests=error --parallel $(JOBS) $(ARGS)

test-web:
	@tools/test-js web

# Not every system has a package of ClickHouse, and without it those tests are skipped.
test-cli: setup-test all
	-@tools/setup store
	tools/python pytest $(PYTEST_FLAGS) $(ARGS)

test-sanitized: sanitized
	SCORCH=build/sanitized/scorch tools/python pytest $(PYTEST_FLAGS) $(or $(ARGS),tests/cli -m 'not slow')

test-fuzz:
	@$(MAKE) sanitized TARGET=fuzzers
	python3 tests/fuzz/run.py

fuzz: setup-test all
	@CC=clang CFLAGS=-fsanitize-coverage=trace-cmp cmake -S . -B build/fuzzing -DSCORCH_SANITIZE=ON \
		-DSCORCH_PAGE_DIR=$(CURDIR)/build/web $(CMAKE_FLAGS) >/dev/null
	@cmake --build build/fuzzing --parallel $(JOBS) --target fuzzers
	python3 tests/fuzz/run.py --programs build/fuzzing --seconds 60 $(ARGS)

test-threads: setup-test
	@CC=clang CFLAGS='-fsanitize=thread -O1 -g1' cmake -S . -B build/threads -DCMAKE_BUILD_TYPE=None \
		-DSCORCH_PAGE_DIR=$(CURDIR)/build/web $(CMAKE_FLAGS) >/dev/null
	@cmake --build build/threads --parallel $(JOBS) --target scorch
	SCORCH=build/threads/scorch tools/python pytest $(PYTEST_FLAGS) $(or $(ARGS),tests/cli -m threaded)

# No test may write to the user's own cache.
test-%: export SCORCH_CACHE_DIR = $(CURDIR)/build/test-cache

test-stub: setup-test
	python3 tools/check_stub.py -n $(JOBS) $(or $(ARGS),tests/cli)

test-corpus: setup-test all
	../shared/tools/check-corpus build/scorch
	tools/python pytest tests/corpus

test-browser: all
	@tools/test-js browser

test-package: setup-package all
	@files=$$(tools/package deb tarball) && for file in $$files; do tools/test-package $$file || exit; done

test-aarch64: setup-test setup-native
	@JOBS=$(JOBS) tools/test-aarch64 $(ARGS)

bench: setup-bench all
	@python3 -u -m bench $(if $(INPUTS),--inputs $(INPUTS)) $(ARGS)

lint: setup-lint configure-sanitized
	@JOBS=$(JOBS) tools/lint $(FILES)

format: setup-lint
	@tools/lint --format $(FILES)

clean:
	rm -rf build

.PHONY: configure configure-sanitized
configure: setup-build
	@cmake -S . -B build $(CMAKE_FLAGS) >/dev/null

configure-sanitized: setup-test
	@CC=clang cmake -S . -B build/sanitized -DSCORCH_SANITIZE=ON \
		-DSCORCH_PAGE_DIR=$(CURDIR)/build/web $(CMAKE_FLAGS) >/dev/null

setup-%:
	@tools/setup build $(if $(IS_ARCHIVE),,node) $*
