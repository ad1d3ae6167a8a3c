// REQUIRES: ptxas
// DEFINE: %{compile} = %x86-cxx -DKILN_TARGETS=3 -c %s -o %t/a.o -mllvm -kiln-dump=%t/dump
// DEFINE: %{images} = ls %t/dump | grep -oE 'sm_.*' | sort | xargs echo
// RUN: rm -rf %t && mkdir -p %t/bin

// The PTX is for the oldest. The machine code is what the assembler makes of it, under the kernel's own name.
// RUN: env -u KILN_PTXAS %{compile} -mllvm -kiln-cuda-arch=sm_90,sm_80
// RUN: %{images} | grep -x 'sm_80.cubin sm_80.ptx sm_90.cubin'
// RUN: ptxas -arch sm_90 %t/dump/*.ptx -o %t/own.cubin && cmp %t/own.cubin %t/dump/*sm_90.cubin

// With none listed, it is for this machine's GPUs, if the assembler knows them.
// RUN: printf '#!/bin/sh\necho 8.6; echo 99.9; echo 8.6' > %t/bin/nvidia-smi && chmod +x %t/bin/nvidia-smi
// RUN: rm -r %t/dump && env -u KILN_PTXAS PATH=%t/bin:%search-path %{compile}
// RUN: %{images} | grep -x 'sm_70.ptx sm_86.cubin'
// RUN: printf '#!/bin/sh\necho No devices were found; exit 6' > %t/bin/nvidia-smi
// RUN: rm -r %t/dump && env -u KILN_PTXAS PATH=%t/bin:%search-path %{compile}
// RUN: %{images} | grep -x 'sm_70.ptx'

// The cache does not answer for another assembler.
// DEFINE: %{cached} = env KILN_CACHE_DIR=%t/cache KILN_PTXAS=%t/bin/own %{compile} -mllvm -kiln-cuda-arch=sm_80
// RUN: printf '#!/bin/sh\necho first >"$5"' > %t/bin/own && chmod +x %t/bin/own
// RUN: %{cached} && grep -q first %t/dump/*.cubin
// RUN: printf '#!/bin/sh\necho second >"$5"' > %t/bin/own
// RUN: %{cached} && grep -q second %t/dump/*.cubin
// RUN: rm %t/bin/own && not %{cached} 2>&1 | grep 'KILN_PTXAS is'
#include "bare.hpp"

struct Twice {
  float* x;
  void operator()() const { x[kiln_local_id(0)] *= 2; }
};
auto* used = use_kernel<Twice, KernelTraits{.targets = bit(Target::cuda)}>();
