# The benchmarks, in tests/bench.

# BENCH_PLUGIN=<path> measures that binary instead of building one. PROFILE=debug tries it all without a release build.
BENCH_PLUGIN ?=
BENCH_BUILT = $(TARGET)/$(PROFILE)
BENCH_IS_DEBUG := $(filter debug,$(PROFILE))

# `upgrade` needs a control plane, so it is among the drain's parts. It takes BENCH_FLAGS only when it runs alone.
BENCH_PROVIDER_PARTS = $(filter-out upgrade,$(PARTS))
BENCH_ONLY_UPGRADE = $(if $(BENCH_PROVIDER_PARTS),,$(PARTS))

.PHONY: bench bench-drain bench-programs

bench: $(if $(BENCH_PLUGIN)$(BENCH_IS_DEBUG),,build) bench-programs $(PEER) $(PULUMI_TOOLS) $(PYTHON_SDK) $(NODE_SDK) ## Measure the provider beside its peers. PARTS="start waits memory scale limits cli upgrade" chooses; BENCH_FLAGS=--help lists the options
ifeq ($(BENCH_ONLY_UPGRADE),)
	@PYTHONPATH=tests $(VENV)/bin/python -m bench.provider --plugin "$(or $(BENCH_PLUGIN),$(BENCH_BUILT)/$(PLUGIN))" \
		--floor $(BENCH_BUILT)/examples/floor --sandbox $(BENCH_BUILT)/nodegroup-sandbox \
		$(if $(PARTS),--parts $(BENCH_PROVIDER_PARTS)) $(BENCH_FLAGS)
endif
ifneq ($(filter upgrade,$(or $(PARTS),upgrade)),)
	@$(MAKE) --no-print-directory bench-drain PARTS=upgrade BENCH_FLAGS="$(if $(BENCH_ONLY_UPGRADE),$(BENCH_FLAGS))"
endif

bench-drain: $(if $(BENCH_PLUGIN)$(BENCH_IS_DEBUG),,build) dev-build $(PYTHON_PACKAGES) control-plane ## Time our drain against kubectl's, its CPU time at two sizes, and a whole upgrade. PARTS="race growth upgrade" chooses; BENCH_FLAGS=--help lists the options
	@PYTHONPATH=tests $(VENV)/bin/python -m bench.drain --plugin "$(or $(BENCH_PLUGIN),$(BENCH_BUILT)/$(PLUGIN))" \
		$(if $(PARTS),--parts $(PARTS)) $(BENCH_FLAGS)

# Optimised like the plugin: a slow floor would flatter it, and a slow sandbox would count against it.
bench-programs: | need-cargo
	cargo build --locked --workspace --example floor $(if $(BENCH_IS_DEBUG),--bins,--release --bin nodegroup-sandbox)
