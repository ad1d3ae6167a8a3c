#!/usr/bin/env bash
# machines.sh KILN_INFO
# What the metal back end makes of each kind of Mac that the stand-in can play.
set -euo pipefail
# shellcheck source=tests/tools/expect.sh
source "$(dirname "$0")/../tools/expect.sh"
info=$1

on() { env METAL_STAND_IN_MACOS="$1" METAL_STAND_IN_GPU="$2" "${@:3}" "$info" metal; }

for pair in 13:3.0 14:3.1 15:3.2 16:4.0 26:4.0 27:4.1; do
  succeeds on "${pair%:*}" apple
  says "MSL ${pair#*:}"
  says 'not yet been run on Apple hardware'
  says 'compute units   7'
  if ((${pair%:*} >= 15)); then says 'fences: yes'; else says 'fences: no'; fi
done

succeeds on 27 virtual
says 'MSL 3.2'
says 'compute units   8'

succeeds on 27 apple KILN_METAL_LANGUAGE=3.0
says 'MSL 3.0'
says 'fences: no'

fails on 14 apple KILN_METAL_LANGUAGE=4.1
says 'this machine has 3.1, 3.0'

fails on 12 apple
says 'macOS 13 or later'

fails on 14 virtual
says 'before macOS 15'

fails on 15 other
says 'M1 or later'

fails on 15 none
says 'reports no GPU'

fails on 15 apple KILN_METAL_LIBRARY=/no/such/library
says 'no driver was found'
says 'not yet been run on Apple hardware'
