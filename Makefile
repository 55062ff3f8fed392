PYTHON ?= python3
BIN := .venv/bin
# One install serves every check, so none changes the environment while another runs.
CHECKERS := .venv/has-test,lint
# Idle threads of BLAS and OpenMP would spin, on cores that other tests need.
PYTEST := OPENBLAS_THREAD_TIMEOUT=16 OMP_WAIT_POLICY=passive $(BIN)/pytest

.PHONY: demo test test-avx2 test-bounds test-wheel lint benchmarks pictures

demo: .venv/has-package
	$(BIN)/rosenblatt demo

# Each worker starts on a stretch of its own, so two seldom compile the same code at once.
test: $(CHECKERS)
	$(PYTEST) -n auto --dist worksteal

# Compiled code has no bounds checks, so the rules and their guards run once with them on.
# Compiling takes most of that time, and the checks need no optimiser, though Numba then
# cannot cache some of the code. A generic processor takes the vector code that ARM does.
test-bounds: $(CHECKERS)
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= \
		$(PYTEST) -q -p no:cacheprovider -k "not any_layout" \
		tests/rules tests/compiled tests/estimators/test_guards.py \
		--ignore tests/compiled/test_cache.py -W "ignore:Cannot cache compiled function"

# Rounding differs between processors, and must not decide which formula wins. So the search's tests
# also run as on one with AVX2 and no AVX-512. On any other, such as ARM, there is nothing to hide.
test-avx2: $(CHECKERS)
	if grep -qs avx2 /proc/cpuinfo; then \
		NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= OPENBLAS_CORETYPE=Haswell \
		NPY_DISABLE_CPU_FEATURES="$$($(BIN)/python -c '$(BEYOND_AVX2)')" \
		$(PYTEST) -q -p no:cacheprovider tests/search; \
	fi

# NumPy's names for AVX-512, which differ between its versions.
BEYOND_AVX2 := from numpy._core._multiarray_umath import __cpu_dispatch__ as names; \
	print(*(name for name in names if "512" in name or "V4" in name))

test-wheel:
	.ci/test-wheel

lint: $(CHECKERS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/has-benchmarks
	$(BIN)/python benchmarks/run.py

PICTURES := docs/pictures
STUDY := $(BIN)/rosenblatt study

pictures: $(CHECKERS)
	$(BIN)/python $(PICTURES)/draw.py
	$(BIN)/rosenblatt fit examples/planets.csv --plot $(PICTURES)/kepler.png
	$(BIN)/rosenblatt fit examples/enzyme.csv --target rate --sigma rate_sd --by inhibitor \
		--formula "Vmax*conc/(Km + conc)" --share Vmax --model linear --plot $(PICTURES)/enzyme.png
	$(BIN)/rosenblatt demo --out $(PICTURES)
	$(BIN)/rosenblatt demo xor --out $(PICTURES)
	$(STUDY) multiply --runs 1e6 --plot $(PICTURES)/classic.png
	$(STUDY) multiply --rate 0.1,0.2,0.35,0.5,0.75,1,1.25,1.5,2,3 --plot $(PICTURES)/rates.png
	$(STUDY) multiply --runs 1e6 --plot $(PICTURES)/recipes.png --recipe \
		classic,opposite-signs,small-start,normalised-step,opposite-signs+small-start,opposite-signs+normalised-step,safe
	$(STUDY) moons --runs 1e5 --gap 4,2,1,0.5,0.1,-1 --epochs 1,2,5,20 --plot $(PICTURES)/moons.png

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
