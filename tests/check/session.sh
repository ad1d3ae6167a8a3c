#!/usr/bin/env bash
# session.sh KILN-C++: the flags, the settings and the gdb commands of docs/debugging.md.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/expect.sh
source "$here/../tools/expect.sh"
compiler=$1
enter_scratch_folder
cp "$here/program.cpp" .
export KILN_DEVICE=check
unset KILN_CHECK_RACES
line_of() { grep -n "// $1\$" program.cpp | cut -d: -f1; }

succeeds "$compiler" --kiln-targets=cpu -g -O0 program.cpp -o plain
succeeds "$compiler" --kiln-targets=cpu -g --kiln-no-soft-double program.cpp -o flagged

fails ./plain
says "data race"
fails ./flagged
says "data race"
export KILN_CHECK_RACES=0
succeeds ./plain
says "result 39"
succeeds ./flagged
succeeds env KILN_DEVICE=check:3 ./plain
fails env KILN_DEVICE=check:3 ./flagged
says "computes with double, which this device lacks"
fails env KILN_CHECK_QUARANTINE=lots ./plain
says 'KILN_CHECK_QUARANTINE is "lots"'

command -v gdb >/dev/null || exit 77
for program in plain flagged; do
  succeeds gdb -nx -batch -ex "break program.cpp:$(line_of race) if index == 10" -ex run -ex "info locals" \
    -ex "print factor" -ex "print *tile.data_@8" -ex "set var mirrored = 20" \
    -ex "tbreak program.cpp:$(line_of helper)" -ex continue -ex "print product" -ex continue "./$program"
  says "own = 2"
  says "unused = 1"
  says "mirrored = 13"
  says '1 = 3'
  says "10, 11, 12, 13, 14, 15}"
  says '3 = 60'
  says "result 60"

  succeeds gdb -nx -batch -ex "set breakpoint pending on" -ex "break kiln_on_failure" -ex "run outside" \
    -ex backtrace -ex "frame apply all -q -s print index + shift" "./$program"
  says "program.cpp:$(line_of store)"
  says "1 = 16"
done

succeeds gdb -nx -batch -ex "run two arguments" -ex backtrace ./plain
says SIGSEGV
says "program.cpp:$(line_of host)"
