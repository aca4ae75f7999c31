BUILD ?= build
CFLAGS ?= -O2
LTO ?= -flto
WITHOUT ?=

VERSION := $(shell sed -n 's/.*define FANOUT_VERSION "\(.*\)"/\1/p' ext/fanout.h)
SOURCES := $(sort $(wildcard ext/*.c $(foreach folder,base codec format route write commit table, \
                                                ext/$(folder)/*.c)))
EXTENSION := $(BUILD)/fanout.so
ARCHIVE := $(BUILD)/libfanout.a

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE

all: $(EXTENSION)
	@$(foreach name,$(LEFT_OUT),echo 'Left out $(name), for $(reason.$(name))';) :

quote = '$(subst ','\'',$1)'
# Moves $@.new to $@ only if they differ, so that what depends on $@ is remade only then.
update = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
record = mkdir -p $(@D) && printf '%s\n' $(call quote,$1) > $@.new && $(update)
say = $(if $(V),,@printf '  %-4s %s\n' $1 $@;)

include $(BUILD)/libraries.mk
$(BUILD)/libraries.mk: FORCE
	@mkdir -p $(@D)
	@ext/package/probe $(call quote,$(WITHOUT)) $(CC) $(CPPFLAGS) $(LDFLAGS) > $@.new
	@$(update)

LANGUAGE = -std=c11 -Iext -pthread -D_FILE_OFFSET_BITS=64 -Wall -Wextra $(FEATURES) $(CPPFLAGS)
COMMON = $(LANGUAGE) -fPIC -fvisibility=hidden $(CFLAGS)

# A variant is one way to compile the sources: the command is compile.NAME, and the objects are
# under $(BUILD)/NAME, where they are remade when the command changes.
objects = $(patsubst %.c,$(BUILD)/$1/%.o,$2)
define variant
$(BUILD)/$1/%.o: %.c $(BUILD)/$1/compile.command
	@mkdir -p $$(@D)
	$$(call say,CC)$$(compile.$1) -MMD -MP -c -o $$@ $$<
$(BUILD)/$1/compile.command: FORCE
	@$$(call record,$$(compile.$1))
-include $(wildcard $(BUILD)/$1/*/*.d $(BUILD)/$1/*/*/*.d $(BUILD)/$1/*/*/*/*.d)
endef

compile.shared = $(CC) $(COMMON) $(LTO)
compile.static = $(CC) $(COMMON) -DSQLITE_CORE
$(foreach name,shared static,$(eval $(call variant,$(name))))

$(BUILD)/link.command: FORCE
	@$(call record,$(LDFLAGS) $(LIBRARIES) $(SOURCES))

$(EXTENSION): $(call objects,shared,$(SOURCES)) $(BUILD)/link.command
	$(call say,LD)$(compile.shared) -shared $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARIES) -lm

$(ARCHIVE): $(call objects,static,$(SOURCES)) $(BUILD)/link.command
	$(call say,AR)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

clean:
	rm -rf $(BUILD)

include tests/tests.mk
