"""Ranks the autotune configurations of a Triton matrix product by occupancy and by spills in its loop, with no GPU.

    pip install triton .
    python examples/autotune.py gfx942

The ranking reads the compiled code and times nothing. Use it to drop the configurations that can't launch or that
spill in the loop, and let Triton's autotuner time the others.
"""

import argparse

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

import gpuobj
from gpuobj.rows import Analysis

CONFIGS = [
    triton.Config({"BM": 64, "BN": 64, "BK": 32}, num_warps=4, num_stages=2),
    triton.Config({"BM": 128, "BN": 128, "BK": 64}, num_warps=4, num_stages=2),
    triton.Config({"BM": 128, "BN": 128, "BK": 64}, num_warps=4, num_stages=4),
    triton.Config({"BM": 256, "BN": 128, "BK": 32}, num_warps=1, num_stages=2),
]


def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        left = tl.load(a + rows[:, None] * k + (start + inner)[None, :])
        right = tl.load(b + (start + inner)[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


def compile_for(processor: str, config: triton.Config) -> CompiledKernel:
    types = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32", "k": "i32"}
    aligned = {(position,): [["tt.divisibility", 16]] for position in range(len(types))}
    signature = types | dict.fromkeys(config.kwargs, "constexpr")
    return triton.compile(
        ASTSource(triton.jit(matmul), signature, config.kwargs, aligned),
        target=GPUTarget("hip", processor, 32 if processor.startswith("gfx1") else 64),
        options={"num_warps": config.num_warps, "num_stages": config.num_stages, "enable_fp_fusion": True},
    )


def spills_in_loops(kernel: Analysis) -> int:
    """An outer loop's counts include the loops inside it."""
    return sum(loop.spill_stores + loop.spill_loads for loop in kernel.loops if loop.depth == 1)


def badness(kernel: Analysis) -> tuple[bool, int, int]:
    return not kernel.launchable, spills_in_loops(kernel), -(kernel.occupancy or 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("processor", nargs="?", default="gfx942", help="such as gfx942 or gfx1201")
    processor = parser.parse_args().processor

    results = [(config, gpuobj.open(compile_for(processor, config)).analyze()[0]) for config in CONFIGS]
    results.sort(key=lambda result: badness(result[1]))

    print(f"{'BLOCK':<10}  WARPS  STAGES  WAVES  VGPRS     LDS  LOOP SPILLS  LIMIT")
    for config, kernel in results:
        block = "x".join(map(str, config.kwargs.values()))
        limit = (kernel.limited_by or "") if kernel.launchable else "cannot launch"
        print(
            f"{block:<10}  {kernel.num_warps:>5}  {kernel.num_stages:>6}  {kernel.occupancy:>5}  {kernel.vgprs:>5}"
            f"  {kernel.dynamic_lds_bytes:>6}  {spills_in_loops(kernel):>11}  {limit}".rstrip()
        )


if __name__ == "__main__":
    main()
