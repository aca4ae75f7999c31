# Installing, and the packages.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DIST := $(BUILD)/dist
RELEASE := sqlite-fanout-$(VERSION)

.PHONY: install install-extension uninstall dist deb wheel npm

library_dir = $(call quote,$(DESTDIR)$(LIBDIR))
include_dir = $(call quote,$(DESTDIR)$(INCLUDEDIR))
# Unlike `install -d`, this leaves the mode of an existing directory alone.
make_directories = umask 022 && mkdir -p

empty :=
pc_path = $(subst $(empty) ,\ ,$1)
define PKG_CONFIG_FILE
prefix=$(call pc_path,$(PREFIX))
libdir=$(call pc_path,$(LIBDIR))
includedir=$(call pc_path,$(INCLUDEDIR))
extension=$${libdir}/fanout.so

Name: fanout
Description: $(SUMMARY)
Version: $(VERSION)
Requires: sqlite3 >= 3.34
Cflags: -I$${includedir}
Libs: -L$${libdir} -lfanout $(strip $(LIBRARIES)) -lm -pthread
endef
SUMMARY := SQLite extension that routes INSERTed rows into files, transactionally

install-extension: all
	$(make_directories) $(library_dir)
	install -m 644 $(EXTENSION) $(library_dir)

install: export FANOUT_PC = $(PKG_CONFIG_FILE)
install: install-extension $(ARCHIVE)
	$(make_directories) $(library_dir)/pkgconfig $(include_dir)
	install -m 644 $(ARCHIVE) $(library_dir)
	install -m 644 ext/fanout.h $(include_dir)
	umask 022 && printf '%s\n' "$$FANOUT_PC" > $(library_dir)/pkgconfig/fanout.pc
	@echo $(call quote,In the sqlite3 shell: .load "$(LIBDIR)/fanout")

uninstall:
	rm -f $(library_dir)/fanout.so $(library_dir)/libfanout.a $(library_dir)/pkgconfig/fanout.pc \
	    $(include_dir)/fanout.h

$(DIST):
	@mkdir -p $@

packages.dist := git
dist: | $(DIST)
	git archive --prefix=$(RELEASE)/ --output=$(DIST)/$(RELEASE).tar.gz HEAD

# The dynamic linker finds a name without `lib` only in its built-in directories, such as this one.
packages.deb := dpkg-dev
deb: all $(ARCHIVE) | $(DIST)
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/tmp PREFIX=/usr INCLUDEDIR=/usr/include \
	    LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH) > /dev/null
	@ext/package/deb $(BUILD)/deb $(VERSION) $(call quote,$(SUMMARY)) $(DIST) \
	    $(wildcard *.md docs sql)

# setup.py calls this Makefile for the extension. The configuration keeps its litter in $(BUILD).
packages.wheel := python3-pip python3-setuptools python3-wheel
wheel: all | $(DIST)
	@rm -rf $(BUILD)/python && mkdir $(BUILD)/python
	@printf '[%s]\n%s = %s\n' build build_base $(call absolute,$(BUILD)/python) \
	    egg_info egg_base $(call absolute,$(BUILD)/python) > $(BUILD)/python/setup.cfg
	MAKEFLAGS= DIST_EXTRA_CONFIG=$(call absolute,$(BUILD)/python/setup.cfg) \
	    $(PYTHON) -m pip wheel --no-index --no-deps --no-cache-dir -w $(DIST) ext/bindings/python

npm: all | $(DIST)
	@rm -rf $(BUILD)/npm && cp -R ext/bindings/node $(BUILD)/npm && cp $(EXTENSION) $(BUILD)/npm
	cd $(BUILD)/npm && npm pkg set version=$(VERSION) \
	    "os[]=$$(node -p process.platform)" "cpu[]=$$(node -p process.arch)" && \
	    npm pack --silent --pack-destination $(call absolute,$(DIST))
