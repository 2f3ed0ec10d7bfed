"""The inputs of the tests, and the command that the wheel installed."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[3]
INPUTS = Path(os.environ.get("GPUOBJ_INPUTS", ROOT / "target/inputs"))

SAMPLE = ROOT / "samples/saxpy.hipfb"
PACKAGE = ROOT / "samples/saxpy.tar.gz"
TRITON = ROOT / "tests/samples/triton"
MATMUL = TRITON / "matmul_gfx942_128x128x64_w4s2/matmul.hsaco"
DEEPER_MATMUL = TRITON / "matmul_gfx942_128x128x64_w4s3/matmul.hsaco"
SPILLING = TRITON / "attn_gfx950_256x128x128_w4s2/attn.hsaco"
INTEL = ROOT / "tests/samples/intel/call.zebin"
CUDA = INPUTS / "nvidia/libnvjpeg.so.11"
ROCRAND = INPUTS / "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1"
ROCSPARSE = INPUTS / "librocsparse0/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1"


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    program = Path(sys.executable).with_name("gpuobj")
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, env=environment, check=False)


def command_rows(*arguments: object) -> Any:
    return json.loads(command(*arguments, "--json").stdout)


def patched(old: bytes, new: bytes, count: int = -1) -> bytes:
    """The sample with some bytes replaced by as many others."""
    data = SAMPLE.read_bytes()
    assert old in data
    assert len(old) == len(new)
    return data.replace(old, new, count)


def without_waits() -> bytes:
    """Each `s_waitcnt vmcnt(0)` of gfx9 becomes an `s_nop 0`."""
    return patched(bytes.fromhex("700f8cbf"), bytes.fromhex("000080bf"))


def with_one_damaged_entry() -> bytes:
    """The first code object's section headers are past its end."""
    data = bytearray(SAMPLE.read_bytes())
    section_headers_offset = data.index(b"\x7fELF") + 0x28
    data[section_headers_offset : section_headers_offset + 4] = b"\xff\xff\xff\x7f"
    return bytes(data)
