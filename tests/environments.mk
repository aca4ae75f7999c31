# Programs that the longer checks need and Debian lacks, each in a folder under $(ENVS). They are
# fetched once, from conda-forge with micromamba and from npm. `make env-NAME` fetches one.

ENVS ?= $(BUILD)/envs
MICROMAMBA ?= micromamba

conda.peers := duckdb-cli python-duckdb polars pyarrow pandas
conda.spark := pyspark openjdk=17
conda.sqlite := 'sqlite>=3.53'
conda.oldest := sqlite=3.34.0
conda.too-old := sqlite=3.33
conda.sqlite-utils := 'sqlite-utils>=3.34'

CONDA_ENVS := peers spark sqlite oldest too-old sqlite-utils
.PHONY: $(CONDA_ENVS:%=env-%) env-node
environment = $(call absolute,$(ENVS)/$1)

$(CONDA_ENVS:%=env-%): env-%: $(ENVS)/%/conda-meta/history

$(ENVS)/%/conda-meta/history:
	@command -v $(MICROMAMBA) > /dev/null || \
	    { echo 'Install micromamba, or set MICROMAMBA: $* comes from conda-forge.' >&2; exit 1; }
	@rm -rf $(ENVS)/$*
	$(MICROMAMBA) create --quiet --yes --override-channels --channel conda-forge \
	    --prefix $(call environment,$*) $(conda.$*)

# better-sqlite3 is compiled against the headers that come with Node: no binary is downloaded.
NODE_MODULES := $(ENVS)/node/node_modules
env-node: $(NODE_MODULES)/better-sqlite3/build/Release/better_sqlite3.node

$(NODE_MODULES)/better-sqlite3/build/Release/better_sqlite3.node:
	@mkdir -p $(ENVS)/node
	npm install --prefix $(ENVS)/node --ignore-scripts --no-package-lock --no-audit --no-fund \
	    better-sqlite3@12 typescript@5 @types/better-sqlite3@7 @types/node@20
	MAKEFLAGS= nice npm run --prefix $(NODE_MODULES)/better-sqlite3 build-release -- \
	    --nodedir="$$(node -p 'path.resolve(process.execPath, "../..")')" \
	    > $(ENVS)/node/build.log 2>&1 || { cat $(ENVS)/node/build.log; exit 1; }
