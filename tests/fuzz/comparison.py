"""Compiles generated kernels with and without the plugin, and compares their runs."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lowerings import REFERENCE, Lowering, Program, Tally
from syntax import Kernel, render_program

HERE = Path(__file__).resolve().parent


class CompileError(Exception):
    pass


@dataclass(frozen=True)
class Builder:
    #: Kiln's build folder.
    build: Path
    #: The compiler that knows nothing of the plugin.
    compiler: str
    #: For kiln-c++.
    flags: Sequence[str]
    folder: Path
    #: Holds the libkiln of the reference, if that is for another platform.
    libraries: Path | None = None

    def compile(self, command: Sequence[str | Path], name: str) -> Path:
        output = self.folder / name
        line = [*command, "-w", f"-I{HERE}", "-o", output]
        result = subprocess.run(line, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode != 0:
            raise CompileError(result.stderr[:600])
        return output

    def plain_command(self) -> list[str]:
        return [*shlex.split(self.compiler), "-std=c++20", f"-I{self.build / 'include'}"]

    def inputs(self, kernels: Sequence[Kernel]) -> list[Path]:
        source, main = self.folder / "kernels.cpp", self.folder / "main.o"
        source.write_text(render_program(kernels))
        if not main.exists():
            self.compile([*self.plain_command(), "-O1", "-fPIC", "-c", HERE / "main.cpp"], main.name)
        return [source, main]

    def reference(self, kernels: Sequence[Kernel]) -> Path:
        folder = self.libraries or self.build / "lib"
        libraries = [f"-L{folder}", "-lkiln", f"-Wl,-rpath,{folder}"]
        return self.compile([*self.plain_command(), "-O0", *self.inputs(kernels), *libraries], "reference")

    def subject(self, kernels: Sequence[Kernel], targets: Sequence[str]) -> Path:
        options = [f"--kiln-targets={','.join(targets)}", *self.flags]
        return self.compile([self.build / "bin/kiln-c++", *options, *self.inputs(kernels)], "subject")

    def program(self, kernels: Sequence[Kernel], targets: Sequence[str]) -> Program:
        """Throws `CompileError` if the plugin fails on any kernel."""
        try:
            reference = self.reference(kernels)
        except CompileError as error:
            raise SystemExit(f"fuzz: the kernels are not valid C++:\n{error}") from None
        outcomes = REFERENCE.run(reference, [kernel.name for kernel in kernels])
        for name, outcome in outcomes.items():
            if outcome.error or set(outcome.images) != {REFERENCE.images}:
                raise SystemExit(f"fuzz: {name} is not a valid kernel: the reference gave {outcome}")
        return Program(
            self.subject(kernels, targets),
            {name: outcome.hashes for name, outcome in outcomes.items()},
            [kernel.name for kernel in kernels if kernel.uses_subgroups()],
        )


def compare(
    builder: Builder,
    kernels: Sequence[Kernel],
    lowerings: Sequence[Lowering],
    more_targets: Sequence[str] = (),
    on_program: Callable[[Program], None] | None = None,
) -> Tally:
    tally = Tally()
    try:
        program = builder.program(kernels, sorted({*more_targets, *(each.target for each in lowerings)}))
    except CompileError as error:
        if len(kernels) == 1:
            if not lowerings:
                raise SystemExit(f"fuzz: {kernels[0].name} does not compile:\n{error}") from None
            problems = {each.name: f"does not compile: {error}" for each in lowerings}
            return Tally({}, {kernels[0].name: problems})
        for half in kernels[: len(kernels) // 2], kernels[len(kernels) // 2 :]:
            tally.add(compare(builder, half, lowerings, more_targets, on_program))
        return tally
    if on_program:
        on_program(program)
    for lowering in lowerings:
        tally.add(lowering.compare(program))
    return tally
