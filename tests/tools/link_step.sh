#!/usr/bin/env bash
# link_step.sh KILN-C++: a kernel that is finished by the link runs what the host would run, however it is linked.
set -euo pipefail
# shellcheck source=tests/tools/expect.sh
source "$(dirname "$0")/expect.sh"
compiler=$1
prefix=${compiler%/*/*}
enter_scratch_folder
export KILN_CACHE_DIR=$PWD/cache KILN_DEVICE=cpu

cat >main.cpp <<'END'
#include <cstdio>

#include "kiln/kernel/launch.hpp"

int answer();
float absorbed(float large);
[[gnu::weak]] int hook() { return 1; }
static int relay() { return answer(); }

int main() {
  int results[3] = {};
  const auto kernel = [](kiln::Item<1>, int* out, float large) {
    out[0] = relay();
    out[1] = hook();
    out[2] = static_cast<int>(absorbed(large));
  };
  kiln::launch(1, kernel, &results[0], 1e10F);
  kiln::synchronize();
  std::printf("answer=%d hook=%d absorbed=%d\n", results[0], results[1], results[2]);
}
END
# Gives 0 if each step is rounded as written, and 1 if they are reordered.
echo 'float absorbed(float large) { return (large + 1) - large; }' >sum.cpp
echo 'int deeper(); int answer() { return deeper(); }' >answer.cpp
echo 'static int values[] = {VALUE}; int deeper() { return values[0]; }' >deeper.cpp
echo 'int hook() { return 2; }' >hook.cpp
echo 'int nowhere(); int unused() { return nowhere(); }' >unused.cpp

compile() { succeeds_silently "$compiler" --kiln-targets=cpu -fPIC -ffunction-sections -c "$@"; }
compile -O0 -ffast-math --kiln-fast-math main.cpp
compile sum.cpp answer.cpp hook.cpp unused.cpp
compile -DVALUE=42 deeper.cpp
compile -DVALUE=43 deeper.cpp -o changed.o
ar rc libphysics.a deeper.o unused.o sum.o answer.o hook.o
ar rc libchanged.a changed.o

# gives OUTPUT LINK-ARGUMENT...
gives() {
  succeeds_silently "$compiler" "${@:2}"
  succeeds ./a.out
  says "$1"
}

# Only the kernel needs the members, and a weak definition draws none out.
gives "answer=42 hook=1 absorbed=0" main.o -L. -lphysics -Wl,--gc-sections
if [[ $(uname) != Linux ]]; then exit; fi
succeeds readelf --sections --wide a.out
does_not_say kiln_units

gives "answer=42 hook=2" main.o hook.o libphysics.a
gives "answer=43" main.o answer.o libchanged.a libphysics.a
echo 'main.o "libphysics.a"' >arguments
gives "answer=42" -fuse-ld=lld -Wl,@arguments
succeeds_silently "$compiler" -r main.o sum.o answer.o -o partial.o
gives "answer=43" partial.o changed.o
succeeds_silently "$compiler" -shared main.o libphysics.a -o libwhole.so
gives "answer=42" libwhole.so "-Wl,-rpath,$PWD"
for kind in thin full; do
  compile -flto=$kind -DVALUE=44 deeper.cpp -o optimized.o
  gives "answer=44" -flto=$kind -fuse-ld=lld main.o optimized.o libphysics.a
done
compile --kiln-fast-math sum.cpp -o fast.o
gives "absorbed=1" main.o fast.o libphysics.a

fails "$compiler" main.o sum.o answer.o
says "answer.cpp:1:"
says "a kernel calls 'deeper()', whose body is in none of the objects"
says "called from relay at main.cpp:8"
# The host would run this one, so the kernel must not take the weak one.
g++ -c hook.cpp -o foreign.o
fails "$compiler" main.o foreign.o libphysics.a
says "a kernel calls 'hook()'"

# Another compiler links.
libraries=("-L$prefix/lib" "-Wl,-rpath,$prefix/lib" -lkiln)
compiler=g++
gives "answer=42" main.o libphysics.a "${libraries[@]}" "-B$prefix/lib/kiln/linkers"
fails g++ main.o libphysics.a "${libraries[@]}"
says kiln_link_must_finish_kernel_main_cpp_12
succeeds_silently "$prefix/bin/kiln-link" -o kernels.o main.o -L. -lphysics
gives "answer=42" kernels.o main.o libphysics.a "${libraries[@]}"
fails g++ kernels.o main.o changed.o sum.o answer.o "${libraries[@]}" -Wl,--gc-sections
says kiln_link_must_run_again
