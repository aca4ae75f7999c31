C_TESTS := $(basename $(notdir $(wildcard tests/c/test_*.c)))
SUPPORT := $(wildcard tests/c/support/*.c)

SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
compile.asan = $(compile.static) $(SANITIZE) -fsanitize=address,undefined
compile.tsan = $(compile.static) $(SANITIZE) -fsanitize=thread
$(foreach name,asan tsan,$(eval $(call variant,$(name))))

define c_tests
$(BUILD)/$1/test_%: $(call objects,$1,tests/c/test_%.c $(SUPPORT) $(SOURCES)) $(BUILD)/link.command
	$$(call say,LD)$$(compile.$1) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) \
	    $$$$(nm -g --defined-only $$(filter %.o,$$^) | sed -n 's/.* __wrap_/-Wl,--wrap=/p') \
	    -lsqlite3 -lcmocka $$(LIBRARIES) -lm
endef
$(foreach name,static asan tsan,$(eval $(call c_tests,$(name))))

.PHONY: c-tests
c-tests: $(addprefix $(BUILD)/static/,$(C_TESTS))
