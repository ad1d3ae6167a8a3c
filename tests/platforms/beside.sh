# shellcheck shell=bash disable=SC2154
# The stages that build libkiln for another platform, and install it beside the host's plugin.

prefix=$work/prefix
program=("$checkout"/tests/install/program/{main,kernels}.cpp)

install_host() {
  [[ -e $host/build.ninja ]] || cmake --preset default -B "$host" --log-level=WARNING -DKILN_BUILD_TESTS=OFF
  cmake --build "$host" --parallel "$jobs" --target kiln-c++ kiln-info
  cmake --install "$host" --prefix "$prefix" >/dev/null
}

build() { cmake --build "$build" --parallel "$jobs" --target "$@"; }

# A folder that does not compile as one file is compiled file by file, where any real error then shows.
part_clashing_folders() {
  local folders known
  known=$(sed -n 's/^KILN_FOLDERS_APART:STRING=//p' "$build/CMakeCache.txt")
  folders=$(build kiln -- -k 0 2>&1 | sed -n 's/^FAILED: .*unity_\(.*\)_cxx.cxx.o.*/\1/p' | paste -sd';') || true
  [[ -z $folders ]] || cmake "$build" --log-level=WARNING "-DKILN_FOLDERS_APART=$known;$folders"
}

# install_beside PLATFORM TARGETS: sets `sysroot`, `toolchain` and `build`.
install_beside() {
  sysroot=$checkout/build/sysroots/$1 toolchain=$checkout/cmake/toolchains/$1.cmake build=$work/$1${quick:+-quick}
  scripts/install-sysroot "$1"
  install_host
  cmake -S . -B "$build" -G Ninja --log-level=WARNING "-DCMAKE_TOOLCHAIN_FILE=$toolchain" "-DKILN_HOST=$host" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    "-DKILN_TEST_TARGETS=$2" -DKILN_BUILD_BENCHMARKS=OFF "-DKILN_QUICK_LIBRARY=$quick"
  [[ -z $quick ]] || part_clashing_folders
  build kiln_installable
  cmake --install "$build" --prefix "$prefix" >/dev/null
}

# build_as_user FLAG...: builds a program with kiln-c++, and unless `quick` statically and with CMake. Sets `built`.
build_as_user() {
  local compile=("$prefix/bin/kiln-c++" -Wall -Wextra -Werror "$@")
  built=("$build/with-driver")
  "${compile[@]}" "${program[@]}" -o "$build/with-driver"
  [[ -z $quick ]] || return 0
  built+=("$build/static" "$build/consumer/program")
  "${compile[@]}" --kiln-static "${program[@]}" -o "$build/static"
  cmake -S tests/install/consumer -B "$build/consumer" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    "-DCMAKE_TOOLCHAIN_FILE=$toolchain" "-DKiln_DIR=$prefix/lib/cmake/Kiln"
  cmake --build "$build/consumer" --parallel "$jobs"
}

stage_arm64() {
  install_beside aarch64-linux cpu
  local each flags=(--target=aarch64-linux-gnu "--sysroot=$sysroot" -fuse-ld=lld) qemu=(qemu-aarch64 -L "$sysroot")
  build_as_user "${flags[@]}"
  for each in "${built[@]}"; do "${qemu[@]}" "$each"; done
  # The oldest kind of arm64, whose atomics are loops.
  "${qemu[@]}" -cpu cortex-a53 "${built[0]}"
  export KILN_TEST_EMULATOR="${qemu[*]@Q}" KILN_TEST_REDUCED_SIZES=1
  "$here/run-topics" "$build" "${topics[@]}"
  ((kernels > 0)) || return 0
  tests/fuzz/fuzz.py --build "$prefix" --libraries "$build/lib" --count "$kernels" --device cpu.neon --keep "$build" \
    "--flags=-O2 ${flags[*]@Q}" "--compiler=clang++-22 ${flags[*]@Q}"
}

stage_libc++() {
  install_beside libc++ cpu
  local each
  build_as_user -stdlib=libc++ -stdlib++-isystem "$sysroot/include/c++/v1" "-L$sysroot/lib" "-Wl,-rpath,$sysroot/lib"
  for each in "${built[@]}"; do "$each"; done
  "$here/run-topics" "$build" "${topics[@]}"
}

# Nothing can run, but the linker allows no symbol to be missing.
stage_macos() {
  install_beside aarch64-macos cpu,metal
  python3 tests/metal/metal_cpp.py "$sysroot/metal_cpp"
  if [[ -n $quick ]]; then
    build example_impact
    return
  fi
  build_as_user --target=arm64-apple-macos13.3 -isysroot "$sysroot" -stdlib++-isystem "$sysroot/usr/include/c++/v1" -fuse-ld=lld
  if ((${#topics[@]} > 0)); then
    build example_cavity example_impact "${topics[@]/#/conformance_}"
  else
    build all
  fi
}
