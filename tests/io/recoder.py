"""What the tests against NumPy and h5py share: the program recode, and arrays to give it."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy

TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TYPES += ["float16", "float32", "float64", "longdouble", "complex64", "complex128", "clongdouble"]
# Kiln moves at most so many floats at a time.
PIECE = 1 << 22

# A file, and the name of a dataset or "" for a .npy file.
Place = tuple[Path, str]


def random_array(dtype: str, *shape: int) -> Any:
    """Random bits, which include NaNs with payloads. Types that not all bits suit get random values."""
    generator = numpy.random.default_rng(len(shape))
    if dtype == "bool":
        return generator.random(shape) < 0.5
    if "longdouble" in dtype:
        return generator.normal(size=shape).astype(dtype) / (3 if dtype == "longdouble" else 3 + 1j)
    size = int(numpy.prod(shape)) * numpy.dtype(dtype).itemsize
    return numpy.frombuffer(generator.bytes(size), dtype).reshape(shape)


def answer_of(recoder: subprocess.Popen[bytes]) -> str:
    """It is empty if the program has ended."""
    assert recoder.stdout
    return recoder.stdout.readline().decode(errors="replace").strip()


class RecodeTest(unittest.TestCase):
    """Each test has a new folder and a running recode, whose path is the script's first argument."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.start()

    def start(self, survives_size_limit: bool = True) -> None:
        # Python ignores the signal that ends a program whose file grows beyond the limit.
        pipe = subprocess.PIPE
        program = subprocess.Popen(
            [sys.argv[1]], stdin=pipe, stdout=pipe, restore_signals=not survives_size_limit
        )
        if survives_size_limit:
            self.addCleanup(lambda: self.assertEqual(program.returncode, 0))
        self.recoder = self.enterContext(program)

    def request(self, dtype: str, rank: int, source: Place, result: Place) -> str:
        self.ask(dtype, rank, source, result)
        return answer_of(self.recoder)

    def ask(self, dtype: str, rank: int, source: Place, result: Place) -> None:
        assert self.recoder.stdin
        fields: list[str | Path] = [dtype, str(rank), *source, *result]
        self.recoder.stdin.write(b"".join(os.fsencode(field) + b"\0" for field in fields))
        self.recoder.stdin.flush()

    def recode(self, dtype: str, rank: int, source: Place, result: Place) -> None:
        self.assertEqual(self.request(dtype, rank, source, result), "done")

    def loaded(self, dtype: str, rank: int, source: Place) -> Any:
        """What Kiln loads, by way of a .npy file that it saves."""
        self.recode(dtype, rank, source, (self.folder / "loaded.npy", ""))
        return numpy.load(self.folder / "loaded.npy")

    def assert_refused(self, dtype: str, rank: int, source: Place, *causes: str) -> None:
        answer = self.request(dtype, rank, source, (self.folder / "loaded.npy", ""))
        for part in (str(source[0]), *causes):
            self.assertIn(part, answer)

    def assert_failed_saves_spare(self, dtype: str, source: Place, result: Place) -> None:
        """A limit on the size of files stands for a full disk, and then kills the program while it writes."""
        if sys.platform != "linux":
            self.skipTest("only Linux limits another process")
        before = result[0].read_bytes(), set(self.folder.iterdir())
        self.recode(dtype, 2, source, result)
        needed = result[0].stat().st_size
        result[0].write_bytes(before[0])
        for limit in (0, 100, needed // 2, needed - 1):
            resource.prlimit(self.recoder.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            self.assertRegex(self.request(dtype, 2, source, result), f"{result[0].name}.*File too large")
            self.assertTrue((result[0].read_bytes(), set(self.folder.iterdir())) == before)
        self.start(survives_size_limit=False)
        resource.prlimit(self.recoder.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(self.recoder.pid, resource.RLIMIT_FSIZE, (needed // 2, needed // 2))
        self.assertEqual(self.request(dtype, 2, source, result), "")
        self.assertEqual(self.recoder.wait(), -signal.SIGXFSZ)
        self.assertTrue(result[0].read_bytes() == before[0])

    def assert_same(self, found: Any, expected: Any) -> None:
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        if expected.dtype.char in "gG":  # they have padding
            numpy.testing.assert_array_equal(found, expected)
        else:
            self.assertTrue(found.tobytes() == expected.tobytes(), f"{found} is not {expected}")


def main() -> None:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"]).run(result)
    for test, trace in result.errors + result.failures:
        print(test, trace, sep="\n")
    sys.exit(not result.wasSuccessful())
