## make                 build/fanout.so, with the optional libraries that are installed
## make demo            split a generated log into one gzip file a day
## make test            the C tests (plain, ASan and UBSan, TSan) and the SQL tests
## make deps [GOAL...]  first install the Debian packages that the goals need
##
## make install, uninstall                   under PREFIX (/usr/local), within DESTDIR
## make dist, deb, wheel, npm                packages, in build/dist
## make interop, test-install, fuzz, bench   the longer checks
## make lint, format, clean
##
## docs/install.md describes the variables, such as CC, CFLAGS, BUILD and WITHOUT.

BUILD ?= build
CFLAGS ?= -O2
LTO ?= -flto=auto
WITHOUT ?=
SQLITE3 ?= $(if $(SQLITE_PREFIX),$(abspath $(SQLITE_PREFIX))/bin/sqlite3,sqlite3)
# Debian's own: its sqlite3 module can load extensions, and `make deps` installs pytest for it.
PYTHON ?= /usr/bin/python3

VERSION := $(shell sed -n 's/.*define FANOUT_VERSION "\(.*\)"/\1/p' ext/fanout.h)
FOLDERS := base codec format route write commit table
SOURCES := $(sort $(wildcard ext/*.c $(FOLDERS:%=ext/%/*.c)))
EXTENSION := $(BUILD)/fanout.so
ARCHIVE := $(BUILD)/libfanout.a
GOALS := $(or $(MAKECMDGOALS),all)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all demo deps missing-packages help version clean FORCE

quote = '$(subst ','\'',$1)'
absolute = $(call quote,$(abspath $1))
# Shows a short line in place of the command that follows, unless V=1.
say = $(if $(V),,@printf '  %-4s %s\n' $1 $@;)
# Writes a command's output to $@ only if it differs, so that what depends on $@ is remade only then.
capture = text=$$($1) && mkdir -p $(@D) && \
          { printf '%s\n' "$$text" | cmp -s - $@ || printf '%s\n' "$$text" > $@; }
record = $(call capture,printf %s $(call quote,$1))

all: $(EXTENSION)
	@$(foreach name,$(LEFT_OUT),echo $(call quote,Built without $(reason.$(name)).);) :

demo: all sql/demo.sql
	@rm -rf $(BUILD)/demo && mkdir $(BUILD)/demo
	@cd $(BUILD)/demo && $(SQLITE3) -bail -cmd $(call quote,.load "$(abspath $(EXTENSION))") \
	    < $(call absolute,sql/demo.sql)
	@echo 'The files are in $(BUILD)/demo/out.'

help:
	@sed -n 's/^## \{0,1\}//p' Makefile

version:
	@echo $(VERSION)

clean:
	rm -rf $(BUILD)

# Dependencies. A goal names the Debian packages that it adds in packages.GOAL; `make deps` alone
# installs those of the tests.

LIBRARY_PACKAGES = $(shell ext/package/probe packages $(call quote,$(WITHOUT)))
packages.demo := sqlite3

deps: missing-packages
	@:

missing-packages:
ifndef MAKE_RESTARTS
	@ext/package/deps gcc libc6-dev $(LIBRARY_PACKAGES) \
	    $(sort $(foreach goal,$(or $(filter-out deps,$(GOALS)),test),$(packages.$(goal))))
endif

# Make brings an included file up to date before any goal, and starts again if it changed. That is
# how `make deps demo` finds what it has just installed, with -j too. Even -n does so, and must
# not install.
ifneq ($(filter-out deps help version clean format dist uninstall,$(GOALS)),)
include $(BUILD)/libraries.mk
endif
DRY_RUN := $(findstring n,$(filter-out --%,$(firstword $(MAKEFLAGS))))

$(BUILD)/libraries.mk: FORCE $(if $(DRY_RUN),,$(if $(filter deps,$(GOALS)),missing-packages))
	@$(call capture,ext/package/probe variables $(call quote,$(WITHOUT)) \
	                $(CC) $(CPPFLAGS) $(LDFLAGS))

# Compiling. A variant is one way to compile the sources: its command is compile.NAME, and its
# objects are under $(BUILD)/NAME, where they are remade when that command changes.

LANGUAGE = -std=c11 -Iext -pthread -D_FILE_OFFSET_BITS=64 -Wall -Wextra $(CPPFLAGS)
COMMON = $(LANGUAGE) $(FEATURES) -fPIC -fvisibility=hidden $(CFLAGS)

objects = $(patsubst %.c,$(BUILD)/$1/%.o,$2)
define variant
$(BUILD)/$1/%.o: %.c $(BUILD)/$1/compile.command
	@mkdir -p $$(@D)
	$$(call say,CC)$$(compile.$1) -MMD -MP -c -o $$@ $$<
$(BUILD)/$1/compile.command: FORCE
	@$$(call record,$$(compile.$1))
-include $(wildcard $(addprefix $(BUILD)/$1/,*/*.d */*/*.d */*/*/*.d))
endef

compile.shared = $(CC) $(COMMON) $(LTO)
compile.static = $(CC) $(COMMON) -DSQLITE_CORE
$(foreach name,shared static,$(eval $(call variant,$(name))))

$(BUILD)/link.command: FORCE
	@$(call record,$(LDFLAGS) $(LIBRARIES) $(SOURCES))

$(EXTENSION): $(call objects,shared,$(SOURCES)) $(BUILD)/link.command
	$(call say,LD)$(compile.shared) -shared $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARIES) -lm

# Appended to a new archive, because objects of two folders may share a name.
$(ARCHIVE): $(call objects,static,$(SOURCES)) $(BUILD)/link.command
	$(call say,AR)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

include ext/package/package.mk tests/environments.mk tests/tests.mk tests/lint.mk
