# shellcheck shell=bash disable=SC2154
# The stages that take an environment from conda-forge.

# environment NAME PACKAGE...
environment() {
  has_conda || { echo 'This stage needs conda, mamba or micromamba.' >&2 && return 1; }
  [[ -e $work/$1/conda-meta/history ]] || from_conda_forge create "$work/$1" "${@:2}"
}

# The component is all headers, so the host's libkiln serves. The examples find this MPI through CMake.
stage_mpich() {
  local scenario mpi=$work/mpich build=$work/mpich-build
  environment mpich mpich
  install_host
  cmake -S examples -B "$build" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 -DKILN_TARGETS=cpu \
    "-DKiln_DIR=$prefix/lib/cmake/Kiln" "-DMPI_CXX_COMPILER=$mpi/bin/mpicxx"
  build example_heat example_mpi_heat example_mpi_conjugate_gradient
  "$prefix/bin/kiln-c++" --kiln-targets=cpu -Wall -Wextra -Werror -Itests -Itests/conformance -isystem "$mpi/include" \
    tests/mpi/*_test.cpp "$mpi/lib/libmpi.so" "-Wl,-rpath,$mpi/lib" -lgmock -lgtest -o "$build/bin/mpi_test"
  "$mpi/bin/mpichversion" | head -1
  for scenario in splits failures heat restart conjugate_gradient; do
    KILN_DEVICE=cpu tests/mpi/jobs.sh $scenario "$build/bin" "$mpi/bin/mpiexec"
    echo "$scenario passed"
  done
}

# The new environment is used without being activated, and with nothing of the system's on the PATH but the shell's tools.
stage_conda-package() {
  local name channel=$work/channel used=$work/with-package tools=$work/shell-tools
  environment rattler-build rattler-build
  rm -rf "$channel" "$used" "$tools"
  mkdir "$channel"
  CPU_COUNT=$jobs "$work/rattler-build/bin/rattler-build" build --recipe packaging/conda --channel conda-forge \
    --output-dir "$channel" --test skip --log-style plain --package-format conda:1
  environment with-package --channel "file://$channel" kiln
  mkdir "$tools"
  for name in bash readlink; do ln -s "$(type -P $name)" "$tools"; done
  cd "$tools" || return
  env -i "PATH=$tools" "$used/bin/kiln-c++" "$used/share/doc/kiln/examples/cavity.cpp" -o cavity
  env -i ./cavity 32 100
}
