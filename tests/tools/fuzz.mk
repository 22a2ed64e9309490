# The parsers' property tests, with fresh seeds and for longer than `make test` runs them. Included by the Makefile.

FUZZ_SECONDS ?= 120
FUZZ_CASES ?= 3000

.PHONY: fuzz

fuzz: | need-cargo ## Try the parsers on random text for FUZZ_SECONDS. FUZZ_SEED=<number> starts at that seed
	cargo test --locked --workspace --test parsers --test values --no-run
	@seed=$(or $(FUZZ_SEED),$$RANDOM$$RANDOM); seed=$$((10#$$seed)); cases=0; SECONDS=0; \
	while ((cases == 0 || SECONDS < $(FUZZ_SECONDS))); do \
		report=$$(PROPTEST_RNG_SEED=$$seed PROPTEST_CASES=$(FUZZ_CASES) \
			cargo test --locked --workspace --test parsers --test values 2>&1) \
			|| { echo "$$report"; echo "To repeat it: make fuzz FUZZ_SEED=$$seed" >&2; exit 1; }; \
		cases=$$((cases + $(FUZZ_CASES) * $$(grep -c '\.\.\. ok$$' <<< "$$report"))); \
		echo "Seed $$seed passed: $$cases cases in $$SECONDS s."; \
		seed=$$((seed + 1)); \
	done
