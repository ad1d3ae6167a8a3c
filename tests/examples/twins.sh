#!/usr/bin/env bash
# twins.sh IMPACT SERIAL: the example differs from its serial twin only in its allocator and its loop headers,
# and both find the same pressure.
set -euo pipefail
# shellcheck source=tests/tools/expect.sh
source "$(dirname "$0")/../tools/expect.sh"
example=$(dirname "$0")/../../examples/impact

# Without the layout, and with Kiln's spellings turned into the plain ones.
plain() {
  tr -d ' \n' <"$1" | sed -E '
    s|#include<kiln/kiln.hpp>||
    s|kiln::Allocator|std::allocator|
    s|kiln::parallel_for\(([^,]+),\[&\]\(Index([a-z]+)\)\{([^}]*)\}\);|for(Index\2=0;\2<\1;++\2){\3}|g
    s|constdouble([a-z]+)=kiln::parallel_reduce\(([^,]+),([^,]+),([^,]+),([a-z]+)\);|double\1=\3;for(Indexi=0;i<\2;++i)\1=\4(\1,\5(i));|g'
}
for file in solver.hpp solver.cpp; do
  succeeds diff <(plain "$example/$file") <(tr -d ' \n' <"$example/serial/$file")
done

succeeds "$2" 4
says right
serial=$output
if ! output=$("$1" 4 2>&1); then
  # Where the host and the device have addresses, containers cannot be shared.
  [[ $output == *"separate addresses"* ]] && exit 77
  fail "$1 did not succeed"
fi
[[ $output == "$serial" ]] || fail "the serial twin printed: $serial"
