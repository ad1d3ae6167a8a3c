# shellcheck shell=bash
# Installs from conda-forge with whichever of micromamba, mamba and conda is there. Other scripts source this.

# conda and mamba are often functions of the user's shell alone, but then they leave their paths in variables.
find_conda() {
  local name
  for name in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    type -P "$name" && return
  done
}

has_conda() { find_conda >/dev/null; }

# As conda-forge's names have it: linux-64, linux-aarch64.
conda_architecture() { uname -m | sed s/x86_64/64/; }

# from_conda_forge create|install FOLDER ARGUMENT...
from_conda_forge() {
  "$(find_conda)" "$1" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${@:3}"
}
