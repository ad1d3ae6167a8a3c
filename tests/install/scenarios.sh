#!/usr/bin/env bash
# scenarios.sh BUILD-FOLDER SCENARIO [ARGUMENT...]: builds a program against an installed Kiln, as a user would.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/expect.sh
source "$here/../tools/expect.sh"
source_folder=${here%/*/*}
program=$here/program
build=$1
prefix="$build/tests/install/moved prefix"
compiler=$prefix/bin/kiln-c++
strict=(-Wall -Wextra -Werror)
clang=${KILN_CXX:?}
unset KILN_DEVICE LD_LIBRARY_PATH
enter_scratch_folder

# runs PROGRAM TARGETS: on the best device present, and on both host devices.
runs() {
  local device
  succeeds "$1"
  says "Right with targets $2."
  for device in cpu check; do succeeds env KILN_DEVICE=$device "$1"; done
}

configure() {
  cmake -S "$here/consumer" -B consumer -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" -DCMAKE_BUILD_TYPE=Release "$@"
}

# The other scenarios use the prefix after it has moved.
scenario_install() {
  rm -rf "$prefix"
  succeeds cmake --install "$build" --prefix "$PWD/first"
  mv first "$prefix"
  succeeds "$prefix/bin/kiln-info"
  says check
  # The compiler may be the checkout's own, from conda-forge.
  fails grep -vF "$clang" <(grep -rIF -e "$source_folder" -e "$build" "$prefix/bin" "$prefix/lib")
  succeeds readelf --dynamic "$prefix/lib/libkiln.so"
  fails grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.|ld-linux)' <(grep NEEDED <<<"$output")
}

scenario_flags() {
  succeeds_silently "$compiler" "${strict[@]}" "$@" "$program"/{main,kernels}.cpp -o program
  runs ./program 3
}

scenario_thread_sanitizer() {
  scenario_flags -O1 -fsanitize=thread
  succeeds_silently "$compiler" "${strict[@]}" -O1 -fsanitize=thread "$program/threads.cpp" -o threads
  succeeds env KILN_DEVICE=cpu KILN_CPU_THREADS=4 ./threads
  says Right.
}

scenario_defaults() {
  scenario_flags --kiln-dump="dump folder"
  succeeds grep -rl --include='*.ptx' '\.entry' "dump folder"
  succeeds grep -rl --include='*.ll' define "dump folder"
  succeeds ldd program
  does_not_say LLVM
  does_not_say libcuda
  does_not_say hdf5
}

# The component, by each of the three ways. hdf5.cpp has no kernels, so it compiles quickly.
scenario_hdf5() {
  local flags built
  succeeds_silently "$compiler" "${strict[@]}" -O0 -c "$program/hdf5.cpp"
  succeeds_silently "$compiler" hdf5.o -o with_driver
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --libs kiln-hdf5 kiln)
  succeeds_silently g++ hdf5.o "${flags[@]}" -o with_pkg_config
  succeeds configure "-DCMAKE_CXX_COMPILER=$clang" -DWITH_HDF5=ON
  succeeds ninja -C consumer with_cmake
  for built in with_driver with_pkg_config consumer/with_cmake; do
    succeeds "./$built" "$built.h5"
    says "answer: int32"
  done
  succeeds ldd "$prefix/lib/libkiln.so"
  does_not_say hdf5
}

# One file that runs by itself, and whose global array is made before main.
scenario_static() {
  succeeds_silently "$compiler" "${strict[@]}" --kiln-targets=opencl -c "$program/global.cpp"
  succeeds_silently "$compiler" --kiln-static global.o -o program
  succeeds readelf --dynamic program
  does_not_say libkiln
  does_not_say libstdc++
  for device in "" cpu check; do
    succeeds env ${device:+KILN_DEVICE=$device} ./program
    says "Right before and after main."
  done
  # Without a shared C library there can be no driver.
  succeeds "$compiler" -static global.o -o program
  succeeds ./program
  fails env KILN_DEVICE=opencl ./program
  says "use --kiln-static"

  succeeds configure "-DCMAKE_CXX_COMPILER=$clang" -DKILN_STATIC=ON
  succeeds ninja -C consumer -t commands
  says libkiln.a
  does_not_say libkiln.so
}

scenario_other_platform() {
  echo 'int main() {}' >main.cpp
  fails "$compiler" --target=riscv64-linux-gnu main.cpp
  says "no library for riscv64-linux"
}

# A fault is planted in a copy, where only one small case is left.
scenario_self_test() {
  cp -R "$prefix" copy
  sed -i '/^    CASE(loops)/,/^#endif/c\    CASE(barriers),\n#endif' copy/share/kiln/self_test/main.cpp
  export KILN_SELF_TEST_SECONDS=0
  succeeds copy/bin/kiln-info --self-test check
  says "1 passed, 0 failed."
  sed -i '/item.barrier();/d' copy/share/kiln/self_test/kernels.hpp
  fails copy/bin/kiln-info --self-test check
  succeeds cat kiln-report.txt
  says "0 passed, 1 failed."
  says "clang version 22"
  says "inline void barriers("
  says "define "
}

scenario_other_headers() {
  local edit
  echo '#include <kiln/runtime/device.hpp>
        int main() {}' >main.cpp
  echo '#include <kiln/runtime/device.hpp>' >other.cpp
  succeeds_silently "$compiler" -c main.cpp
  for edit in 'runtime/queue.hpp $ a // An edit.' 'version.hpp s/patch = /patch = 9/'; do
    rm -rf include && cp -R "$prefix/include" include
    sed -i "${edit#* }" "include/kiln/${edit%% *}"
    succeeds cmake -DFOLDER=include/kiln -DOUTPUT=include/kiln_digest.hpp -P "$source_folder/cmake/HeaderDigest.cmake"
    succeeds_silently "$compiler" main.o -Iinclude other.cpp -o program
    fails ./program
    says "; rebuild the program"
  done
  says "but has loaded the library of Kiln"
  succeeds readelf --dynamic program
  says libkiln.so.0.

  echo 'namespace kiln::detail { bool register_targets(unsigned) noexcept; }
        int main() { kiln::detail::register_targets(1); }' >first_release.cpp
  succeeds_silently "$compiler" first_release.cpp -o program
  fails ./program
  says "built with the headers of Kiln 0.1.0"
}

# A file's name reaches symbols, dumps, generated source and messages, and so does a label.
scenario_odd_names() {
  local folder='a "b" \ *' device devices=(cpu check)
  local name="$folder/ %s é.cpp"
  mkdir "$folder"
  cp "$program/odd_text.cpp" "$name"
  succeeds_silently "$compiler" --kiln-targets=all --kiln-hip-arch=gfx90a "--kiln-dump=$folder" "$name" -o "$name.out"
  if "$prefix/bin/kiln-info" opencl &>/dev/null; then devices+=(opencl); fi
  for device in "${devices[@]}"; do
    succeeds env "KILN_DEVICE=$device" KILN_PROFILE=1 "KILN_PROFILE_TRACE=$name.json" "./$name.out"
    says $'printed "%s" */ \\ é\n1'
    says 'kernel "a \"b\" \\ */ %s é.cpp:'
    says 'kernel "a \"label\"\n%s é\u00ff" failed'
    says "$name:"
    says 'required "%n" */ \ é'
    succeeds python3 -m json.tool "$name.json"
  done
}

scenario_several_units() {
  succeeds_silently "$compiler" "${strict[@]}" -c "$program"/{kernels,other_kernels}.cpp
  succeeds_silently "$compiler" "${strict[@]}" -DSEVERAL_UNITS "$program/main.cpp" {,other_}kernels.o -o program
  runs ./program 3
  succeeds_silently g++ -DSEVERAL_UNITS "$program/main.cpp" {,other_}kernels.o \
    "-L$prefix/lib" "-Wl,-rpath,$prefix/lib" -lkiln "-B$prefix/lib/kiln/linkers" -o gcc_program
  runs ./gcc_program 3
}

scenario_shared_libraries() {
  local factor device
  for factor in 2 3; do
    succeeds_silently "$compiler" -shared -fPIC -DFACTOR=$factor "$program/other_kernels.cpp" -o $factor.so
  done
  succeeds g++ "$program/load.cpp" -o load
  for device in "" cpu check; do
    succeeds env ${device:+KILN_DEVICE=$device} ./load ./2.so ./3.so ./2.so
    says "9999900000;14999850000;9999900000;"
  done
}

scenario_pkg_config() {
  local flags
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  # Without -r, read undoes the backslashes with which pkg-config protects spaces.
  # shellcheck disable=SC2162
  read -a flags < <(pkg-config --cflags --libs "$2")
  succeeds_silently "$1" "$program"/{main,kernels}.cpp "${flags[@]}" -o program
  runs ./program "$3"
}

scenario_cmake() {
  cp -R "$prefix" "own prefix"
  prefix="$PWD/own prefix"
  export CCACHE_DIR=$PWD/cache
  succeeds configure "-DCMAKE_CXX_COMPILER=$clang" -DKILN_TARGETS=cpu -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  succeeds ninja -C consumer
  runs consumer/program 1

  # A changed plugin must reach the objects, past ninja and ccache.
  echo >>"$prefix"/lib/kiln/kiln-plugin.so
  succeeds env CCACHE_STATSLOG="$PWD/statistics" ninja -C consumer
  says kernels.cpp.o
  succeeds grep cache_miss statistics

  succeeds configure -DKERNEL_TARGETS=cuda
  succeeds ninja -C consumer -t commands kernels
  says -DKILN_TARGETS=3
  fails configure -DKERNEL_TARGETS=vulkan
  says "KILN_TARGETS holds 'vulkan'"
}

scenario_cmake_with_gcc() {
  succeeds configure -DCMAKE_CXX_COMPILER=g++
  says "kernels run on the CPU alone"
  succeeds ninja -C consumer
  runs consumer/program 0
}

scenario_cmake_with_old_clang() {
  echo 'set(CMAKE_CXX_COMPILER_VERSION 14.0.6)' >pretend.cmake
  fails configure "-DCMAKE_CXX_COMPILER=$clang" "-DCMAKE_PROJECT_INCLUDE=$PWD/pretend.cmake"
  says "Kiln needs clang 22"
}

# Building all of Kiln again is left to the next scenario, which is slow.
scenario_subdirectory() {
  succeeds configure "-DCMAKE_CXX_COMPILER=$clang" "-DKILN_SOURCE=$source_folder"
  succeeds ninja -C consumer -t commands
  says "-fpass-plugin=$PWD/consumer/kiln/lib/kiln/kiln-plugin"
  does_not_say gtest
}

scenario_fetch_content() {
  succeeds configure "-DCMAKE_CXX_COMPILER=$clang" "-DKILN_GIT=file://$source_folder" \
    "-DKILN_COMMIT=$(git -C "$source_folder" rev-parse HEAD)"
  succeeds cmake --build consumer
  runs consumer/program 3
}

scenario_debian_package() {
  succeeds cpack --config "$build/CPackConfig.cmake" -B package
  succeeds dpkg-deb --field package/*.deb Depends
  says clang-22
  dpkg-deb --extract package/*.deb root
  succeeds_silently root/usr/bin/kiln-c++ root/usr/share/doc/kiln/examples/cavity.cpp -o cavity
  succeeds ./cavity 32 100
  says "cell updates a second"
}

"scenario_$2" "${@:3}"
