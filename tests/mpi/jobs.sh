#!/usr/bin/env bash
# jobs.sh SCENARIO BIN MPIRUN: runs MPI jobs on this machine alone, with the device that KILN_DEVICE names.
set -euo pipefail
scenario=$1 bin=$2 mpirun=$3
device=${KILN_DEVICE:-cpu}
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

# For Open MPI: shared memory and loopback only, as any user, with more ranks than cores.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_mpi_yield_when_idle=1 KILN_CPU_THREADS=1
# The same for MPICH, whose ranks otherwise spin while they wait.
export HYDRA_IFACE=lo UCX_TLS=self,sm FI_PROVIDER=tcp FI_TCP_IFACE=lo MPIR_CVAR_ENABLE_HEAVY_YIELD=1

complain() {
  cat log
  echo "$*"
  exit 1
}

passes() { "$@" >log 2>&1 || complain "failed: $*"; }

# ends_with TEXT COMMAND...: the job must fail, and say so.
ends_with() {
  if "${@:2}" >log 2>&1; then complain "did not fail: ${*:2}"; fi
  grep -q -- "$1" log || complain "no \"$1\" from: ${*:2}"
}

same_field() {
  passes "$@"
  grep -qx "$checksum" log || complain "not $checksum: $*"
}

case $scenario in
  splits)
    for ranks in 3 4; do passes "$mpirun" -np $ranks "$bin/mpi_test" --gtest_brief=1; done
    ;;
  failures)
    ends_with 'rank 1 of 2: the mesh is missing' "$mpirun" -np 2 "$bin/mpi_test" throw
    ends_with 'rank 1 of 2: .*the last cell is bad' "$mpirun" -np 2 "$bin/mpi_test" kernel
    ends_with '' "$mpirun" -np 2 "$bin/mpi_test" return
    ends_with 'KILN_MPI_DEVICE_POINTERS is "yes"' env KILN_MPI_DEVICE_POINTERS=yes "$mpirun" -np 2 "$bin/mpi_test"
    ;;
  heat)
    size=(21 12)
    passes "$bin/examples/heat" "${size[@]}" cpu
    checksum=$(grep '^checksum' log)
    same_field "$bin/examples/heat" "${size[@]}" "$device" cpu "$device"
    for ranks in 1 2 3 4; do same_field "$mpirun" -np $ranks "$bin/examples/mpi_heat" "${size[@]}"; done
    same_field env KILN_MPI_DEVICE_POINTERS=0 "$mpirun" -np 2 "$bin/examples/mpi_heat" "${size[@]}"
    same_field "$mpirun" -np 1 "$bin/examples/mpi_heat" "${size[@]}" : -np 1 env KILN_DEVICE=cpu "$bin/examples/mpi_heat" "${size[@]}"
    ;;
  restart)
    passes "$bin/examples/heat" 21 12 cpu
    checksum=$(grep '^checksum' log)
    passes "$mpirun" -np 3 "$bin/examples/mpi_heat" --checkpoint=5.h5 21 5
    same_field "$mpirun" -np 4 "$bin/examples/mpi_heat" --restart=5.h5 21 12
    grep -q 'from step 5' log || complain "it did not restart"
    same_field "$bin/examples/heat" --restart=5.h5 21 12 "$device" cpu
    ;;
  inversion)
    passes "$bin/examples/inversion" --gradient=1.bin 13 2
    passes "$mpirun" -np 4 "$bin/examples/mpi_inversion" --gradient=4.bin 13 2
    paste <(od -An -v -tf8 -w8 1.bin) <(od -An -v -tf8 -w8 4.bin) |
      awk '{ size += $1 ^ 2; gap += ($1 - $2) ^ 2 } END { exit !(NR == 169 && gap < 1e-24 * size) }' ||
      complain "the gradient depends on the number of ranks"
    ;;
  conjugate_gradient)
    for ranks in 1 2 3 4; do passes "$mpirun" -np $ranks "$bin/examples/mpi_conjugate_gradient" 12; done
    ;;
  *) echo "unknown scenario: $scenario" && exit 2 ;;
esac
