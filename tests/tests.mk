# The tests, the fuzzers and the benchmark.

SANITIZERS ?= asan tsan
FUZZ_ARGS ?= -max_total_time=60
CLANG ?= clang

.PHONY: test c-tests interop test-install fuzz bench

# With SQLITE_PREFIX, the C tests and Python use that SQLite's library, and nothing else of its
# prefix. Python is told to bind lazily, as its module names functions that an old SQLite lacks.
ifdef SQLITE_PREFIX
OTHER_SQLITE := $(BUILD)/other-sqlite
SQLITE_ENV = LD_LIBRARY_PATH=$(call absolute,$(OTHER_SQLITE)) \
             PYTHONPATH=$(call absolute,$(OTHER_SQLITE))
$(OTHER_SQLITE): FORCE
	@rm -rf $@ && mkdir -p $@ && cp $(SQLITE_PREFIX)/lib/libsqlite3.so.0 $@
	@echo 'import os, sys; sys.setdlopenflags(os.RTLD_LAZY)' > $@/sitecustomize.py
endif

TEST_ENV = FANOUT_EXTENSION=$(call absolute,$(EXTENSION)) FANOUT_WITHOUT='$(LEFT_OUT)' \
           SQLITE3=$(call quote,$(SQLITE3)) PYTHONDONTWRITEBYTECODE=1 $(SQLITE_ENV)

# C tests. The linker sends each call of NAME to the tests' __wrap_NAME, where they have one.

C_TESTS := $(basename $(notdir $(wildcard tests/c/test_*.c)))
SUPPORT := $(wildcard tests/c/support/*.c)
c_programs = $(foreach name,$1,$(C_TESTS:%=$(BUILD)/$(name)/%))
wraps = $$(nm -g --defined-only $(filter %.o,$^) | sed -n 's/.* __wrap_/-Wl,--wrap=/p')
link_test = $(LDFLAGS) -o $@ $(filter %.o,$^) $(wraps) -lsqlite3 $(LIBRARIES) -lm

SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
compile.asan = $(compile.static) $(SANITIZE) -fsanitize=address,undefined
compile.tsan = $(compile.static) $(SANITIZE) -fsanitize=thread
compile.fuzz = $(CLANG) $(COMMON) -DSQLITE_CORE $(SANITIZE) -fsanitize=fuzzer,address,undefined
$(foreach name,asan tsan fuzz,$(eval $(call variant,$(name))))

define c_tests
$(call c_programs,$1): $(BUILD)/$1/%: $(call objects,$1,tests/c/%.c $(SUPPORT) $(SOURCES)) \
                                      $(BUILD)/link.command
	$$(call say,LD)$$(compile.$1) $$(link_test) -lcmocka
endef
$(foreach name,static asan tsan,$(eval $(call c_tests,$(name))))

c-tests: $(call c_programs,static)

# The slowest go first, so that the last to end is a short one.
packages.test := sqlite3 libcmocka-dev python3-pytest gzip lzop zstd lz4 bzip2 xz-utils
test: all $(call c_programs,$(SANITIZERS) static) $(OTHER_SQLITE)
	@$(TEST_ENV) $(PYTHON) tests/run $(call c_programs,$(SANITIZERS)) \
	    $(sort $(wildcard tests/sql/test_*.py)) $(call c_programs,static)

packages.interop := $(packages.test)
interop: all env-peers env-spark $(OTHER_SQLITE)
	@$(TEST_ENV) PEERS_PREFIX=$(call environment,peers) SPARK_PREFIX=$(call environment,spark) \
	    $(PYTHON) tests/run tests/interop

packages.test-install := sqlite3 python3-pytest python3-venv mypy g++ pkg-config \
                         $(packages.dist) $(packages.deb) $(packages.wheel)
test-install: all dist deb wheel npm env-node env-too-old env-sqlite-utils
	@$(TEST_ENV) FANOUT_DIST=$(call absolute,$(DIST)) FANOUT_ENVS=$(call absolute,$(ENVS)) \
	    $(PYTHON) tests/run $(sort $(wildcard tests/install/test_*.py))

# Fuzzers. What they learn, and any input that fails, stays in $(BUILD)/fuzz.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))
.PHONY: $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=$(BUILD)/fuzz/fuzz_%): $(BUILD)/fuzz/%: \
        $(call objects,fuzz,tests/fuzz/%.c $(FUZZ_SUPPORT) $(SOURCES)) $(BUILD)/link.command
	$(call say,LD)$(compile.fuzz) $(link_test)

$(FUZZERS:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/fuzz_%
	@mkdir -p $(BUILD)/fuzz/corpus && cp -R tests/fuzz/corpus/$* $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && ./fuzz_$* $(FUZZ_ARGS) \
	    $(if $(wildcard tests/fuzz/$*.dict),-dict=$(call absolute,tests/fuzz/$*.dict)) corpus/$*

packages.fuzz := clang libclang-rt-dev llvm
fuzz: $(FUZZERS:%=fuzz-%)

packages.bench := $(packages.test) mawk g++
bench: all env-peers env-sqlite env-node
	$(TEST_ENV) BUILD=$(call absolute,$(BUILD)) PEERS_PREFIX=$(call environment,peers) \
	    NEW_SQLITE_PREFIX=$(call environment,sqlite) NODE_PATH=$(call absolute,$(NODE_MODULES)) \
	    $(PYTHON) tests/bench/bench.py $(BENCH_ARGS)
