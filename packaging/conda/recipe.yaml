# The conda package: rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: kiln
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -S . -B conda-build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2
      -DCMAKE_C_COMPILER=$PREFIX/bin/clang-22 -DCMAKE_CXX_COMPILER=$PREFIX/bin/clang++-22
      -DCMAKE_PREFIX_PATH=$PREFIX -DCMAKE_INSTALL_PREFIX=$PREFIX "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/"
      -DKILN_BUILD_TESTS=OFF -DKILN_BUILD_EXAMPLES=OFF -DKILN_BUILD_BENCHMARKS=OFF ${{ env.get("CMAKE_FLAGS", default="") }}
    - cmake --build conda-build --parallel $CPU_COUNT --target kiln_installable
    - cmake --install conda-build --strip

requirements:
  build:
    - cmake >=3.25
    - ninja
  # The plugin must be built by the clang that will load it.
  host:
    - clangxx 22.1.*
    - llvmdev 22.1.*
    - binutils
    - sysroot_${{ target_platform }} 2.28.*
    - libboost-headers
    - libhwy
    - fmt
    - opencl-headers
    - hdf5
  run:
    - clangxx 22.1.*
    - lld 22.1.*
    - libllvm22
    - binutils
    - ${{ pin_compatible("libstdcxx", upper_bound=None) }}
    - sysroot_${{ target_platform }} 2.28.*
  # These are compiled into libkiln.
  ignore_run_exports:
    from_package:
      - libhwy
      - fmt

tests:
  - script:
      - kiln-info
      - kiln-c++ $PREFIX/share/doc/kiln/examples/cavity.cpp -o cavity
      - ./cavity 32 100

about:
  summary: Kernels in ordinary C++20 for CPUs and GPUs
  license: Apache-2.0
  license_file: LICENSE
