//! The one function that ROCm 5's HIP headers call and later device libraries lack. `__syncthreads`
//! is made of it.

use std::fmt::Write;

pub(super) const NAME: &str = "__atomic_work_item_fence";

/// HIP's numbers, with LLVM's words. A fence of a single work-item, or a relaxed one, does nothing.
const SCOPES: [(u32, &str); 4] = [(1, "workgroup"), (2, "agent"), (3, ""), (4, "wavefront")];
const ORDERS: [(u32, &str); 4] = [(2, "acquire"), (3, "release"), (4, "acq_rel"), (5, "seq_cst")];
const ORDER_BITS: u32 = 8;

/// Its definition, as IR text. Where the libraries have one too, the linker takes either.
pub(super) fn module() -> String {
    let mut cases = String::new();
    let mut blocks = String::new();
    for (scope_number, scope) in SCOPES {
        for (order_number, order) in ORDERS {
            let key = scope_number << ORDER_BITS | order_number;
            _ = write!(cases, " i32 {key}, label %case{key}");
            _ = writeln!(blocks, "case{key}:\n fence syncscope(\"{scope}\") {order}\n ret void");
        }
    }
    format!(
        "target triple = \"amdgcn-amd-amdhsa\"
define linkonce_odr hidden void @{NAME}(i32 %flags, i32 %order, i32 %scope) alwaysinline nounwind {{
 %high = shl i32 %scope, {ORDER_BITS}
 %key = or i32 %high, %order
 switch i32 %key, label %none [{cases} ]
{blocks}none:
 ret void
}}
"
    )
}
