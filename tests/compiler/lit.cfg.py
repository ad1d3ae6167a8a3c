"""Runs the RUN lines of the compiler's tests. CMakeLists.txt passes the paths."""

import os
import platform
import shlex
import shutil
from pathlib import Path

import lit.formats

suite = config  # noqa: F821 - lit defines these two
parameters = lit_config.params  # noqa: F821

here = Path(__file__).parent
plugin = shlex.quote(parameters["plugin"])
headers = f"-std=c++20 -I{shlex.quote(str(here.parents[1] / 'include'))} -I{shlex.quote(str(here))}"
with_plugin = f"-fpass-plugin={plugin} -Rpass=kiln-locations"
# No C++ library for another host is at hand, so those tests see only include/.
bare = f"-ffreestanding -fbuiltin -nostdlibinc -isystem {shlex.quote(str(here / 'include'))}"
front_end = "-Rpass=kiln-locations -fno-discard-value-names -S -emit-llvm -Xclang -disable-llvm-passes -o -"

suite.name = "kiln"
suite.test_format = lit.formats.ShTest()
suite.suffixes = [".ll", ".cpp"]
suite.test_source_root = str(here)
suite.test_exec_root = parameters["output"]
suite.environment["PATH"] = parameters["tools"] + os.pathsep + os.environ["PATH"]
# Only the tests of the cache have one.
suite.environment["KILN_CACHE_DIR"] = ""
# Nor does the GPU of this machine change what they get.
suite.environment["KILN_PTXAS"] = ""
suite.substitutions += [
    ("%plugin", plugin),
    ("%search-path", shlex.quote(suite.environment["PATH"])),
    ("%x86-without-plugin", f"clang++ --target=x86_64-linux-gnu {headers} {bare} -Rpass=kiln-locations"),
    ("%kiln-opt", f"opt -load-pass-plugin={plugin}"),
    ("%kiln-cxx", f"clang++ {headers} {with_plugin}"),
    ("%x86-cxx", f"clang++ --target=x86_64-linux-gnu {headers} {bare} {with_plugin}"),
    ("%arm-cxx", f"clang++ --target=arm64-apple-macos {headers} {bare} {with_plugin}"),
    ("%x86-ir", f"clang++ --target=x86_64-linux-gnu {headers} {bare} {front_end}"),
    ("%arm-ir", f"clang++ --target=arm64-apple-macos {headers} {bare} {front_end}"),
    ("%flatten", "kiln-strip-host,kiln-exceptions,kiln-math,kiln-flatten,globaldce"),
]
if platform.machine() == "x86_64":
    suite.available_features.add("x86-host")
if shutil.which("ptxas"):
    suite.available_features.add("ptxas")
if shutil.which("spirv-val"):
    suite.available_features.add("spirv-tools")
