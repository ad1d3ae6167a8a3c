#!/usr/bin/env python3
"""Kiln loads what h5py saves, and h5py what Kiln saves. Usage: against_h5py.py RECODE"""

import itertools
import struct
from pathlib import Path
from typing import Any

import h5py
import numpy
from recoder import PIECE, TYPES, Place, RecodeTest, answer_of, main, random_array


class Hdf5(RecodeTest):
    @property
    def given(self) -> Path:
        return self.folder / "given.h5"

    @property
    def saved(self) -> Path:
        return self.folder / "saved.h5"

    def dataset(self, array: Any, **options: Any) -> Place:
        with h5py.File(self.given, "w") as file:
            file.create_dataset("x", data=array, **options)
        return self.given, "x"

    def assert_loads_and_saves(self, array: Any, dtype: str, source: Place) -> None:
        self.assert_same(self.loaded(dtype, array.ndim, source), array)
        self.recode(dtype, array.ndim, source, (self.saved, "x"))
        with h5py.File(self.saved) as file:
            self.assert_same(file["x"][...], array)

    def test_every_type_and_byte_order(self) -> None:
        for dtype, byte_order in itertools.product(TYPES, "<>"):
            with self.subTest(dtype=dtype, byte_order=byte_order):
                array = random_array(dtype, 7, 9)
                # h5py has no other order for the longest floats.
                stored = array if "long" in dtype else array.astype(array.dtype.newbyteorder(byte_order))
                self.assert_loads_and_saves(array, dtype, self.dataset(stored))

    def test_shapes(self) -> None:
        for shape in [(), (1,), (0,), (3, 0), (2, 3, 4, 5), (2, PIECE // 2 + 1)]:
            with self.subTest(shape=shape):
                array = random_array("float32", *shape)
                self.assert_loads_and_saves(array, "float32", self.dataset(array))

    def test_chunks_and_compression(self) -> None:
        small, large = random_array("float32", 50, 70), random_array("float32", 2100, 2100)
        for array, options in (
            (small, {"chunks": (7, 16), "compression": "gzip", "shuffle": True, "fletcher32": True}),
            (small, {"chunks": (64, 128), "maxshape": (None, None)}),
            (large, {"chunks": (2100, 100)}),
        ):
            self.assert_same(self.loaded("float32", 2, self.dataset(array, **options)), array)
        with h5py.File(self.given, "w", libver="latest", userblock_size=512) as file:
            file.create_dataset("sparse", (4, 6), "f4", chunks=(2, 2), fillvalue=7)[0, 0] = 1
            file.create_dataset("unwritten", (4, 6), "f4")
            expected = {name: file[name][...] for name in file}
        for name, array in expected.items():
            self.assert_same(self.loaded("float32", 2, (self.given, name)), array)

    def test_other_types_convert_if_no_value_changes(self) -> None:
        whole = numpy.array([[-1, 0, 300]])
        for stored in ("i8", ">i2", h5py.enum_dtype({"low": -1, "none": 0, "high": 300}, "i2")):
            self.assert_same(
                self.loaded("int32", 2, self.dataset(whole, dtype=stored)), whole.astype("int32")
            )
        self.assert_refused("uint16", 2, self.dataset(whole), '"x"', "the value -1 would change")
        pairs = numpy.array([[(2, 1)]], [("imag", "f4"), ("real", "f4")])
        self.assert_same(self.loaded("complex128", 2, self.dataset(pairs)), numpy.array([[1 + 2j]]))

    def test_a_save_keeps_all_else(self) -> None:
        array = random_array("float32", 30, 40)
        with h5py.File(self.saved, "w") as file:
            file["run/note"], file["run/u"], file.attrs["author"] = "kept", numpy.zeros(3), "someone"
        source, sizes = self.dataset(array), []
        for name in ["/run//u", "résultats/1/2/ü", *["run/u"] * 4]:
            self.recode("float32", 2, source, (self.saved, name))
            sizes.append(self.saved.stat().st_size)
        with h5py.File(self.saved) as file:
            self.assertEqual((file["run/note"][()], file.attrs["author"]), (b"kept", "someone"))
            for name in ("run/u", "résultats/1/2/ü"):
                self.assert_same(file[name][...], array)
        self.assertLess(sizes[-1], sizes[1] + array.nbytes, "the room of replaced datasets is not reused")

    def test_a_save_destroys_nothing(self) -> None:
        source = self.dataset(random_array("float32", 3, 4))
        with h5py.File(self.saved, "w") as file:
            file["run/u"], file["other"] = 1, h5py.ExternalLink(str(self.given), "/")
        (self.folder / "text").write_text("not HDF5")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for result, cause in (
            ((self.saved, "run"), "a group of that name"),
            ((self.saved, "run/u/v"), '"run/u/v"'),
            ((self.saved, "other/x"), '"other/x"'),
            ((self.saved, "/"), "not a name"),
            ((self.folder / "text", "x"), "not an HDF5 file"),
        ):
            self.assertRegex(self.request("float32", 2, source, result), f"{result[0].name}.*{cause}")
            self.assertTrue({path: path.read_bytes() for path in self.folder.iterdir()} == before)
        with h5py.File(self.saved, "a"):
            self.assertIn("open for writing", self.request("float32", 2, source, (self.saved, "x")))

    def test_programs_that_save_at_once_lose_nothing(self) -> None:
        source, recoders = self.dataset(random_array("float32", 300, 300)), {}
        for name in "abcd":
            self.start()
            self.ask("float32", 2, source, (self.saved, name))
            recoders[name] = self.recoder
        answers = {name: answer_of(recoder) for name, recoder in recoders.items()}
        with h5py.File(self.saved) as file:
            for name, answer in answers.items():
                self.assertIn("done" if name in file else "has written it during this save", answer)

    def test_a_failed_save_spares_the_old_file(self) -> None:
        with h5py.File(self.saved, "w") as file:
            file["x"], file["other"] = 1, 2
        self.assert_failed_saves_spare(
            "float32", self.dataset(random_array("float32", 90, 90)), (self.saved, "x")
        )

    def test_checkpoints(self) -> None:
        field = random_array("float32", 5, 7)
        source = self.dataset(field, chunks=(2, 3), compression="gzip")
        with h5py.File(self.given, "a") as file:
            file["step"] = 12
        for name in ("u", "v/w", "v/w"):
            self.recode("checkpoint", 2, source, (self.saved, name))
        with h5py.File(self.saved, "a") as file:
            for name in ("u", "v/w"):
                self.assert_same(file[name][...], field)
            self.assertEqual((file["step"][()], file.attrs["kiln_checkpoint_version"]), (12, 1))
            file.attrs["kiln_checkpoint_version"] = 2
        self.assert_refused("checkpoint", 2, (self.saved, "u"), "format 2")
        self.saved.unlink()
        self.recode("checkpoint", 2, source, (self.saved, "u"))
        self.assert_failed_saves_spare("checkpoint", source, (self.saved, "u"))

    def test_other_contents_are_refused(self) -> None:
        array = random_array("float32", 37, 41)
        for stored, cause in (
            (array[0], "rank 1"),
            (numpy.zeros([1] * 9, "f4"), "rank 9"),
            (array.view("i4").astype("c8"), "complex64, not float32"),
            (numpy.array([[b"text"]]), "strings"),
            (numpy.zeros((1, 1), [("x", "f4"), ("y", "f4")]), "records"),
            (h5py.Empty("f4"), "nothing"),
        ):
            self.assert_refused("float32", 2, self.dataset(stored), '"x"', cause)
        self.assert_refused(
            "float32", 2, self.dataset(array, compression=305, allow_unknown_filter=True), "305"
        )
        source = self.dataset(array)
        self.assert_refused("float32", 2, (self.given, "y/z"), '"y/z"', 'no such dataset; the file has "x"')
        whole = self.given.read_bytes()
        for contents, cause in (
            (whole[:-1], "cut short"),
            (whole[:40], "cut short"),
            (b"", "empty"),
            (b"1.5,2.5\n" * 100, "not an HDF5 file"),
            (
                whole.replace(struct.pack("<2Q", 37, 41), struct.pack("<2Q", 37 << 20, 41 << 20)),
                "does not hold",
            ),
        ):
            self.given.write_bytes(contents)
            self.assert_refused("float32", 2, source, cause)


if __name__ == "__main__":
    main()
