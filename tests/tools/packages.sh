#!/usr/bin/env bash
# Tests the lists of packages, and how scripts/install-packages chooses, with stand-ins for the package managers.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/expect.sh
source "$here/expect.sh"
checkout=${here%/*/*}
enter_scratch_folder

awk '$1 == "apt" { for (i = 3; i <= NF && $i != "#"; ++i) print $i }' "$checkout/scripts/packages.txt" | sort -u >apt
awk '$1 != "#" && NF > 1 { print $1 }' "$checkout/scripts/conda-packages.txt" | sort >conda
output=$(diff apt conda) || fail "scripts/conda-packages.txt needs one line for each apt package of scripts/packages.txt"

version=$(grep -oE 'version_[a-z]+ = [0-9]+' "$checkout/include/kiln/version.hpp" | cut -d' ' -f3 | paste -sd.)
succeeds grep -x "  version: $version" "$checkout/packaging/conda/recipe.yaml"
succeeds grep -F "version(\"$version\")" "$checkout/packaging/spack/package.py"

[[ $(uname) == Linux ]] || exit 0
cp -R "$checkout/scripts" .
mkdir tools
for name in awk bash dirname env fold grep mkdir rm sed uname xargs echo; do ln -s "$(type -P $name)" tools; done
stand_in() { printf '#!/bin/bash\n%s\n' "$2" >"tools/$1" && chmod +x "tools/$1"; }
install() { env -i "PATH=$PWD/tools" scripts/install-packages "$@"; }

fails install build
says 'this system has no apt'
says 'there is no conda, mamba or micromamba'
says 'clang-22 llvm-22-dev'

# An apt that lacks clang 22, as Ubuntu 24.04's, or that this user may not run.
stand_in apt-get 'echo "apt-get $*"'
stand_in apt-cache 'echo "Candidate: (none)"'
stand_in dpkg-query 'exit 1'
stand_in mamba 'echo "mamba $*"; mkdir -p build/conda/conda-meta'
succeeds install build
says 'mamba create'
says 'clangxx=22'
does_not_say ' install -y'
succeeds_silently install build
succeeds install docs
says 'mamba install'
says doxygen
