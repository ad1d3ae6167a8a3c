#!/usr/bin/env python3
"""Use the extension on NumPy arrays, and on PyTorch's CUDA tensors where there are any."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import waves


def ripples(rows: int, columns: int) -> Any:
    y, x = np.ogrid[:rows, :columns]
    return np.cos(np.hypot(y, x) / 8)


def expect_close(found: Any, expected: Any) -> None:
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)


def expect_refusal(tensor: Any, text: str) -> None:
    try:
        waves.add_ripples(tensor, 1)
    except RuntimeError as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error said {text!r}")


def check_numpy() -> None:
    image = np.ones((40, 60), np.float32)
    waves.add_ripples(image[::-1, ::2], 2)
    expect_close(image[::-1, ::2], 1 + 2 * ripples(40, 30))
    expect_close(image[:, 1::2], 1)
    expect_close(np.from_dlpack(waves.ripples_like(image)), ripples(40, 60))
    expect_refusal(np.ones((2, 2)), "holds float64, not float32")
    expect_refusal(np.ones(2, np.float32), "rank 1, not 2")
    print("NumPy: right")


def check_torch() -> None:
    import torch

    if not torch.cuda.is_available():
        return
    expected = ripples(2000, 1000)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            # The additions are still running when the extension is called.
            image = torch.zeros(1000, 2000, device="cuda")
            for _ in range(500):
                image += 1
            waves.add_ripples(image.T, 2)
            expect_close(image.T.cpu(), 500 + 2 * expected)
            made = torch.from_dlpack(waves.ripples_like(image.T))
            assert made.is_cuda
            expect_close(made.cpu(), expected)
    expect_refusal(torch.ones(2, 2, dtype=torch.bfloat16, device="cuda"), "holds bfloat16")
    print("PyTorch on CUDA: right")


if __name__ == "__main__":
    check_numpy()
    if find_spec("torch"):
        check_torch()
