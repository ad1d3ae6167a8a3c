# A thin front for the CMake presets. Each goal first installs the packages it lacks; SETUP=no prevents that.
PRESET ?= default
PREFIX ?= /usr/local
SETUP ?= yes
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := build/$(PRESET)
# Where apt cannot serve, the tools are installed here.
export PATH := $(CURDIR)/build/conda/bin:$(PATH)

setup = $(if $(filter no,$(SETUP)),,@scripts/install-packages $(1))
configure = cmake --preset $(PRESET) --log-level=WARNING -DKILN_BUILD_TESTS=$(1) $(CMAKE_FLAGS)
build = cmake --build --preset $(PRESET) --parallel $(JOBS) --target

.NOTPARALLEL:
.PHONY: help demo dev configure-tests test self-test check-platforms sanitize sanitized-tests check-vendors install deb bench bench-wide wide-rows layouts peers cpu-peers bundle reference lint clean installable

help:
	@echo 'make demo                 run a fluid simulation on the best device present'
	@echo 'make test                 run all tests on every device present'
	@echo 'make self-test            try each device for a minute, and write kiln-report.txt'
	@echo 'make dev TOPIC=scan       build only tests/conformance/scan_test.cpp, and run it on cpu and check'
	@echo 'make sanitize             run the tests of the runtime under AddressSanitizer, UBSan and ThreadSanitizer'
	@echo 'make check-vendors        compile every test and benchmark kernel for AMD and Intel GPUs, and check it'
	@echo 'make check-platforms      build and test for arm64, macOS, libc++, MPICH, conda and Debian 13; ARGS=--help'
	@echo 'make install PREFIX=dir   install Kiln (default $(PREFIX)); with TOOLCHAIN=file, also a library for that platform'
	@echo 'make deb                  build a Debian package in $(BUILD)'
	@echo 'make bench [ARGS=...]     run the benchmarks; ARGS go to kiln-bench'
	@echo 'make bench-wide [ARGS=..] the same for every array function at several types and shapes; minutes to build'
	@echo 'make layouts [ARGS=...]   the large rows on odd shapes and offset slices, with the speed that each keeps'
	@echo 'make peers [ARGS=...]     the benchmarks beside hand-written CUDA or OpenMP, with the ratios'
	@echo 'make cpu-peers [ARGS=...] the CPU beside OpenMP, NumPy and the OpenCL runtime from Intel; compile times'
	@echo 'make bundle               put tests and benchmarks in build/bundle, for a machine with only a driver'
	@echo 'make reference            make the API reference, build/reference/html/index.html'
	@echo 'make lint                 check format and style'
	@echo 'make clean                remove build/, but for the packages in build/conda'

demo:
	$(call setup,build)
	$(call configure,OFF)
	$(build) example_cavity
	$(BUILD)/bin/examples/cavity $(ARGS)

configure-tests:
	$(call setup,build test package peers docs)
	$(if $(filter no,$(SETUP)),,@scripts/install-opencl-runtime intel)
	$(if $(filter no,$(SETUP)),,@scripts/install-sysroot aarch64-macos || echo "The tests with Apple's headers are left out.")
	$(call configure,ON)

test: configure-tests
	$(build) all
	ctest --preset $(PRESET) --parallel $(JOBS) $(ARGS)

self-test:
	$(call setup,build)
	$(call configure,OFF)
	$(build) kiln-c++ kiln-info
	$(BUILD)/bin/kiln-info --self-test $(ARGS)

check-platforms:
	$(call setup,build test cross roots)
	JOBS=$(JOBS) tests/platforms/check --host=$(BUILD) $(ARGS)

dev: PRESET = dev
dev: BUILD = build/dev
dev:
	$(if $(TOPIC),,$(error name a topic, as in make dev TOPIC=scan for tests/conformance/scan_test.cpp))
	$(if $(wildcard $(BUILD)/build.ninja),,$(call setup,build test))
	$(if $(wildcard $(BUILD)/build.ninja),,$(call configure,ON))
	$(build) conformance_$(TOPIC)
	for device in cpu check; do \
	  KILN_DEVICE=$$device $(BUILD)/bin/conformance_$(TOPIC) --gtest_brief=1 '--gtest_filter=-Large*:*/Large*' $(ARGS) || exit; \
	done

sanitize:
	$(MAKE) sanitized-tests PRESET=asan
	$(MAKE) sanitized-tests PRESET=tsan

# Intel's GPU driver cannot be loaded under a sanitizer, so OpenCL is left to PoCL.
sanitized-tests: export OCL_ICD_VENDORS ?= pocl.icd
sanitized-tests: export UBSAN_OPTIONS ?= halt_on_error=1
sanitized-tests: export LSAN_OPTIONS ?= suppressions="$(CURDIR)/tests/tools/leaks.txt"
sanitized-tests:
	$(call setup,build test)
	$(call configure,ON)
	$(build) kiln_sanitized
	ctest --preset $(PRESET) --parallel $(JOBS) -C Sanitize -R '^(runtime|load|metal.macos)' $(ARGS)

check-vendors:
	$(call setup,build test)
	$(if $(filter no,$(SETUP)),,-@scripts/install-hip-headers 6 7)
	$(call configure,ON)
	JOBS=$(JOBS) $(build) check-vendors

installable:
	$(call setup,build)
	$(call configure,OFF)
	$(build) kiln_installable

install_from = cmake --install $(1) --prefix "$(subst ~/,$(HOME)/,$(PREFIX))"
install: BESIDE = build/beside/$(basename $(notdir $(TOOLCHAIN)))
install: installable
	$(call install_from,$(BUILD))
ifdef TOOLCHAIN
	cmake --preset $(PRESET) -B $(BESIDE) --log-level=WARNING --toolchain "$(abspath $(TOOLCHAIN))" "-DKILN_HOST=$(CURDIR)/$(BUILD)" \
	  -DKILN_BUILD_TESTS=OFF -DKILN_BUILD_EXAMPLES=OFF -DKILN_BUILD_BENCHMARKS=OFF
	cmake --build $(BESIDE) --parallel $(JOBS) --target kiln_installable
	$(call install_from,$(BESIDE))
endif

deb: installable
	$(call setup,package)
	cd $(BUILD) && cpack

bench: installable
	$(BUILD)/bin/kiln-bench $(ARGS)

wide-rows: installable
	$(build) kiln-bench-wide

bench-wide: wide-rows
	$(BUILD)/bin/kiln-bench-wide $(ARGS)

layouts: installable
	bench/layouts.py $(BUILD)/bin/kiln-bench $(ARGS)

peers: wide-rows
	$(call setup,peers)
	KILN_BENCH=$(BUILD)/bin/kiln-bench bench/against-peers $(ARGS)

cpu-peers: wide-rows
	$(call setup,peers)
	$(if $(filter no,$(SETUP)),,@scripts/install-opencl-runtime intel)
	KILN_DEVICE=cpu KILN_BENCH=$(BUILD)/bin/kiln-bench bench/against-peers --python $(ARGS)
	$(if $(ARGS),,bench/compile-times $(BUILD)/bin/kiln-c++)

bundle:
	$(call setup,build test)
	$(call configure,ON)
	$(build) kiln_bundled
	scripts/make-bundle $(BUILD) build/bundle

reference:
	$(call setup,docs)
	scripts/make-reference.py build/reference
	@echo 'Open build/reference/html/index.html'

lint:
	$(call setup,build test package peers lint)
	$(call configure,ON)
	$(build) all
	scripts/lint $(BUILD)

# An installed Kiln may use the compiler in build/conda.
clean:
	rm -rf $(filter-out build/conda,$(wildcard build/*))
