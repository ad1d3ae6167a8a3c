#!/usr/bin/env bash
# compiler_options.sh KILN-C++: what kiln-c++ hands to clang, and what it refuses.
set -euo pipefail
# shellcheck source=tests/tools/expect.sh
source "$(dirname "$0")/expect.sh"
compiler=$1
enter_scratch_folder

# Stands in for clang, and shows each argument in brackets.
cat >clang <<'END'
#!/bin/sh
if [ "$1" = -dumpversion ]; then echo "${VERSION:-22.1.0}"; else printf '[%s]' "$@"; fi
END
chmod +x clang
export KILN_CXX=$PWD/clang

refuses() {
  fails "$compiler" "${@:2}" a.cpp
  says "$1"
  [[ $output != *$'\n'* ]] || fail "the message has several lines"
}

succeeds "$compiler" --kiln-targets=cpu "a file.cpp" -O0
says "[-DKILN_TARGETS=1][-DKILN_OPTIONS=0]"
says "[a file.cpp]"
says "[-lkiln]"
[[ $output == *"[-O2]"*"[-O0]"* ]] || fail "the user's level does not come last"

succeeds "$compiler" --kiln-targets=cuda,cuda --kiln-bounds-checks --kiln-strict-math -c a.cpp
says "[-DKILN_TARGETS=3][-DKILN_OPTIONS=5]"
does_not_say "[-lkiln]"

succeeds "$compiler" --kiln-fast-math "--kiln-dump=new folder/in, it" --kiln-cuda-arch=sm_90 a.cpp
says "[-DKILN_OPTIONS=2]"
says "[-kiln-dump=new folder/in, it]"
says "[-kiln-cuda-arch=sm_90]"
[[ -d "new folder/in, it" ]] || fail "the dump folder was not made"

succeeds "$compiler" --kiln-bounds-checks --kiln-fast-math a.cpp
says "[-DKILN_OPTIONS=3]"

ln -s "$compiler" linked
succeeds ./linked a.cpp
says "[-L$(cd "$(dirname "$compiler")/.." && pwd -P)/lib]"

succeeds "$compiler" --help
says --kiln-targets=LIST

refuses "unknown target 'vulkan'" --kiln-targets=cpu,vulkan
refuses "unknown target '*'" '--kiln-targets=*'
refuses "unknown option --kiln-target=cpu" --kiln-target=cpu
refuses "--kiln-dump needs a value" --kiln-dump
refuses "--kiln-targets needs a value" --kiln-targets=
refuses "cannot create the folder 'clang/dump'" --kiln-dump=clang/dump
refuses "exclude each other" --kiln-fast-math --kiln-strict-math
refuses "such as sm_80, or several with commas between, not '90'" --kiln-cuda-arch=90
VERSION=14.0.6 refuses "Kiln needs clang 22, but $KILN_CXX is version 14.0.6"
KILN_CXX=no-such-clang refuses "Kiln needs clang 22, but KILN_CXX names no-such-clang"
