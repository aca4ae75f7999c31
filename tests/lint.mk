# `make lint` and `make format`, over all the code. Warnings are errors.

.PHONY: lint lint-format lint-c lint-python lint-shell format

CODE_FOLDERS := $(wildcard ext sql tests .ci)
named = $(sort $(shell find $(CODE_FOLDERS) -name build -prune -o -type f -name '$1' -print))
scripts = $(sort $(shell grep -rlE '^\#!/(usr/)?bin/(env )?($1)$$' $(CODE_FOLDERS) \
                         --exclude='*.*'))

C_FILES := $(call named,*.c)
HEADERS := $(call named,*.h)
FORMATTED = $(C_FILES) $(HEADERS) $(call named,*.js) $(call named,*.ts)
PYTHON_FILES = $(call named,*.py) $(call scripts,python3)
TYPED = $(filter-out tests/%,$(PYTHON_FILES)) $(filter tests/run tests/bench/%,$(PYTHON_FILES))

packages.format := clang-format
format:
	clang-format -i $(FORMATTED)

packages.lint := clang clang-format clang-tidy libcmocka-dev flake8 mypy python3-typeshed shellcheck
lint: lint-format lint-python lint-shell lint-c

lint-format:
	@clang-format --dry-run -Werror $(FORMATTED)

lint-python:
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@$(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy $(TYPED)

lint-shell:
	@shellcheck $(call named,*.sh) $(call scripts,sh|bash)

# gcc optimises, since some of its warnings need that, and clang-tidy reports clang's own. Both
# compilers also see the other side of each #ifdef.
lint-c: $(C_FILES:%=$(BUILD)/lint/%.passed)

LINT_FLAGS = $(LANGUAGE) -Werror $(if $(filter tests/c/% tests/fuzz/%,$<),-DSQLITE_CORE)
$(BUILD)/lint/%.passed: % $(HEADERS) $(call named,.clang-tidy) .clang-tidy $(BUILD)/libraries.mk
	@mkdir -p $(@D)
	$(call say,LINT)gcc $(LINT_FLAGS) $(FEATURES) -O2 -S -o /dev/null $<
	@gcc $(LINT_FLAGS) -DFANOUT_PORTABLE -fsyntax-only $<
	@$(CLANG) $(LINT_FLAGS) -DFANOUT_PORTABLE -fsyntax-only $<
	@clang-tidy --quiet $< -- $(LINT_FLAGS) $(FEATURES) -fno-caret-diagnostics
	@touch $@
