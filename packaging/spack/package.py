"""Kiln's recipe for Spack 1.0. UNTRIED: Spack has never read this file.

Copy it to packages/kiln/ in a repository of your own, and run `spack dev-build kiln@0.2.0` in a checkout.
"""

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Kiln(CMakePackage):  # type: ignore[misc]
    """Kernels in ordinary C++20 for CPUs and GPUs."""

    license("Apache-2.0")
    version("0.2.0")
    variant("hdf5", default=True, description="Read and write HDF5 files")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    # The plugin runs inside this clang, and finds LLVM's functions in its shared library.
    depends_on(
        "llvm@22.1 +clang +lld +llvm_dylib +link_llvm_dylib targets=all", type=("build", "link", "run")
    )
    depends_on("boost", type="build")
    depends_on("fmt", type="build")
    depends_on("highway@1.0.3:", type="build")
    depends_on("opencl-c-headers", type="build")
    depends_on("hdf5@1.10:", when="+hdf5")

    def cmake_args(self) -> list[str]:
        llvm = self.spec["llvm"].prefix
        return [
            self.define("CMAKE_C_COMPILER", llvm.bin.join("clang")),
            self.define("CMAKE_CXX_COMPILER", llvm.bin.join("clang++")),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_HDF5", self.spec.satisfies("~hdf5")),
            *(self.define(f"KILN_BUILD_{part}", False) for part in ("TESTS", "EXAMPLES", "BENCHMARKS")),
        ]
