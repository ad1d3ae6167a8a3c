#!/usr/bin/env python3
"""Kiln loads what NumPy saves, and NumPy what Kiln saves. Usage: against_numpy.py RECODE"""

import gzip
import io
import itertools
import os
import struct
import sys
import unittest
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy
from recoder import PIECE, TYPES, Place, RecodeTest, main, random_array


def npy_bytes(array: Any, version: tuple[int, int] | None = None) -> bytes:
    stream = io.BytesIO()
    numpy.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text: str, data: bytes = b"") -> bytes:
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + data


def exact(number: Any) -> Any:
    """Something that compares equal only for the same value, whatever the types."""
    if number.dtype.kind == "c":
        return exact(number.real)[0], exact(number.imag)[0]
    if number.dtype.kind != "f":
        return int(number), 0
    return Fraction(*number.as_integer_ratio()) if numpy.isfinite(number) else str(number), 0


def edge_values(dtype: str) -> Any:
    kind = numpy.dtype(dtype).kind
    if kind == "b":
        return numpy.array([False, True])
    if kind in "iu":
        limits = numpy.iinfo(dtype)
        near_powers = [
            sign * 2**bits + add for bits in (7, 8, 11, 24, 31, 53) for sign in (1, -1) for add in (0, 1)
        ]
        values = [limits.min, limits.max, 0, -1, *near_powers]
        return numpy.array([value for value in values if limits.min <= value <= limits.max], dtype)
    floats = numpy.finfo(dtype)
    reals = numpy.array([0.5, -0.1, 1 + floats.eps, floats.max, floats.tiny, numpy.nan, -numpy.inf], dtype)
    return numpy.append(reals, [2j, 0.1j]).astype(dtype) if kind == "c" else reals


class Npy(RecodeTest):
    def file(self, contents: bytes, name: str = "given.npy") -> Place:
        (self.folder / name).write_bytes(contents)
        return self.folder / name, ""

    def test_every_type_version_and_order(self) -> None:
        for dtype, version, byte_order, order in itertools.product(TYPES, (1, 2, 3), "<>", "CF"):
            with self.subTest(dtype=dtype, version=version, byte_order=byte_order, order=order):
                array = random_array(dtype, 37, 19)
                stored = array.astype(array.dtype.newbyteorder(byte_order), order)
                self.assert_same(self.loaded(dtype, 2, self.file(npy_bytes(stored, (version, 0)))), array)

    def test_shapes(self) -> None:
        shapes = [(), (1,), (0,), (0, 3), (3, 0), (1, 5), (2, 3, 4, 5), (2, 1, 0, 4), (17, 1, 3, 40)]
        for shape, order in itertools.product(shapes, "CF"):
            with self.subTest(shape=shape, order=order):
                array = random_array("float32", *shape)
                self.assert_same(
                    self.loaded("float32", len(shape), self.file(npy_bytes(array.copy(order)))), array
                )

    def test_arrays_of_several_pieces(self) -> None:
        flat = random_array("float32", 2 * PIECE + 6)
        for array in (flat.reshape(2, -1), flat.reshape(2, -1).T, flat[: 1201 * 3500].reshape(1201, 3500).T):
            self.assert_same(self.loaded("float32", 2, self.file(npy_bytes(array))), array)
        narrow = random_array("int16", 3, PIECE // 3 + 1)
        found = self.loaded("float32", 2, self.file(npy_bytes(narrow.astype(">i2"))))
        self.assert_same(found, narrow.astype("float32"))

    @unittest.skipUnless(sys.platform == "linux", "only Linux shows the memory of another process")
    def test_a_large_array_is_in_memory_once(self) -> None:
        def peak_mib(count: int) -> int:
            source = self.file(
                with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({count},)}}")
            )
            os.truncate(source[0], 128 + 8 * count)
            self.recode("float32", 1, source, (self.folder / f"{count}.npy", ""))
            status = Path(f"/proc/{self.recoder.pid}/status").read_text()
            return int(status.partition("VmHWM:")[2].split()[0]) >> 10

        at_rest = peak_mib(1)
        self.assertLess(peak_mib(1 << 24) - at_rest, 64 + 32)

    def test_conversions_change_no_value(self) -> None:
        level = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
        self.enterContext(warnings.catch_warnings(action="ignore"))
        for stored, wanted in itertools.permutations(TYPES, 2):
            values, name = edge_values(stored), numpy.dtype(stored).name
            with self.subTest(stored=stored, wanted=wanted):
                if level[values.dtype.kind] > level[numpy.dtype(wanted).kind]:
                    self.assert_refused(wanted, 2, self.file(npy_bytes(values[None, :0])), name)
                    continue
                kept = numpy.array([exact(value) == exact(value.astype(wanted)) for value in values])
                found = self.loaded(wanted, 2, self.file(npy_bytes(values[None, kept])))
                self.assertEqual(found.dtype, wanted)
                self.assertEqual(list(map(exact, found[0])), list(map(exact, values[kept])))
                for value in values[~kept]:
                    self.assert_refused(
                        wanted, 2, self.file(npy_bytes(value.reshape(1, 1))), name, "would change"
                    )

    def test_any_byte_but_zero_is_true(self) -> None:
        odd = numpy.array([[0, 1, 2, 255]], "uint8")
        self.assert_same(self.loaded("bool", 2, self.file(npy_bytes(odd.view("bool")))), odd != 0)

    def test_headers_of_other_writers(self) -> None:
        array = random_array("float32", 2, 3)
        for text in (
            "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L, 3L), }    \n",
            '{"shape":(2,3,),"fortran_order":False,"descr":"=f4"}',
            "{ 'descr' : 'f4' ,\n\t'fortran_order' : False , 'shape' : ( 2 , 3 ) }\r\n",
        ):
            self.assert_same(self.loaded("float32", 2, self.file(with_header(text, array.tobytes()))), array)
        self.assert_same(self.loaded("float32", 2, self.file(npy_bytes(array) + npy_bytes(array.T))), array)

    def test_any_path(self) -> None:
        array = random_array("float32", 3)
        for name in ("no suffix", "données 数据.NPY", "a\"b'%s\n*.npy", os.fsdecode(b"\xe9t\xe9"), "n" * 255):
            place = self.file(npy_bytes(array), name)
            self.recode("float32", 1, place, place)
            self.assert_same(numpy.load(place[0]), array)

    def test_a_failed_save_spares_the_old_file(self) -> None:
        old = self.file(npy_bytes(random_array("int8", 5)), "old.npy")
        self.assert_failed_saves_spare("float32", self.file(npy_bytes(random_array("float32", 90, 90))), old)

    def test_other_contents_are_refused(self) -> None:
        array = random_array("float32", 2, 3)
        whole, archive = npy_bytes(array), io.BytesIO()
        numpy.savez(archive, array)
        claim = "{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}".format
        for contents, cause in (
            (npy_bytes(array[0]), "rank 1, with shape 3, not rank 2"),
            (npy_bytes(numpy.zeros([1] * 9)), "rank 9"),
            (npy_bytes(numpy.array([[{}, None]])), "object array"),
            (npy_bytes(numpy.array([["text"]])), "strings"),
            (npy_bytes(numpy.zeros((1, 1), "datetime64[s]")), "dates"),
            (npy_bytes(numpy.zeros((1, 1), [("x", "f4"), ("数", "f4")]), (3, 0)), "structured array"),
            (archive.getvalue(), ".npz"),
            (gzip.compress(whole), "gzip"),
            (b"1.5,2.5\n", "not a .npy file"),
            (b"", "empty"),
            (whole[:6] + b"\x04" + whole[7:], "version 4.0"),
            (whole.replace(b"'shape'", b"'shade'"), 'unknown key "shade"'),
            (with_header(claim("-1, 3")), "extent"),
            (with_header(claim("100000000, 100000000")), "cut short"),
            (with_header(claim(f"{2**32}, {2**32}")), "cut short"),
            (with_header(claim(f"0, {2**62}")), "overflows"),
            (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "cut short"),
            *((whole[:size], "cut short") for size in range(1, len(whole))),
        ):
            with self.subTest(contents=contents):
                self.assert_refused("float32", 2, self.file(contents), cause)
        os.mkfifo(self.folder / "pipe")
        for name, cause in (("missing", "No such file"), (".", "directory"), ("pipe", "a pipe or")):
            self.assert_refused("float32", 2, (self.folder / name, ""), cause)


if __name__ == "__main__":
    main()
