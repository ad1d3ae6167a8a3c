#!/usr/bin/env bash
# separate_files.sh KILN-C++: files that share an inline kernel each keep their own flags once they are linked.
set -euo pipefail
# shellcheck source=tests/tools/expect.sh
source "$(dirname "$0")/expect.sh"
compiler=$1
enter_scratch_folder

cat >part.cpp <<'END'
#include <cstdio>

#include "kiln/kernel/launch.hpp"

// Gives 0 if each step is rounded as written, and 1 if they are reordered.
inline float absorbed() {
  float result = -1;
  kiln::launch(1, [](kiln::Item<1>, float* out, float large) { *out = (large + 1) - large; }, &result, 1e10F);
  kiln::synchronize();
  return result;
}

static const int printed = std::printf("%s=%g\n", NAME, absorbed());
END
echo 'int main() {}' >main.cpp

compile() { succeeds_silently "$compiler" --kiln-targets=cpu -O0 -c part.cpp "-DNAME=\"$1\"" -o "$1.o" "${@:2}"; }
compile plain
compile reordering -fassociative-math -fno-signed-zeros
compile fast --kiln-fast-math
for objects in "plain.o reordering.o fast.o" "reordering.o fast.o plain.o"; do
  # shellcheck disable=SC2086 # A list.
  succeeds_silently "$compiler" $objects main.cpp
  KILN_DEVICE=cpu succeeds ./a.out
  says plain=0
  says reordering=1
  says fast=1
done

echo '#include "kiln/runtime/device.hpp"' >other_library.cpp
if [[ $(uname) == Linux ]]; then
  for setting in _GLIBCXX_DEBUG=1 _GLIBCXX_USE_CXX11_ABI=0; do
    fails "$compiler" -E -o /dev/null "-D$setting" other_library.cpp
    says "error: \"kiln: "
    says "${setting%=*}"
  done
fi
