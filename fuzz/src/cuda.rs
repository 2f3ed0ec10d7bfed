use std::hint::black_box;

use bytes::Bytes;
use gpuobj_analysis::size::EntrySize;
use gpuobj_cuda::{Cubin, Ptx, Sm};
use gpuobj_object::CodeObject;

use super::ok;

/// A cubin, PTX, or a GPU's name.
pub fn cuda(input: &[u8]) {
    black_box(ok(String::from_utf8_lossy(input).parse::<Sm>()));
    black_box(ok(Ptx::parse(input)).map(|ptx| (ptx.version(), ptx.kernel_names())));
    let Some(cubin) = ok(Cubin::parse(Bytes::copy_from_slice(input))) else { return };
    for kernel in ok(cubin.kernels()).unwrap_or_default() {
        black_box(ok(cubin.bytes_at(kernel.code)));
    }
    black_box((ok(cubin.functions()), ok(EntrySize::of(&cubin))));
}
