use bytes::Bytes;
use gpuobj_package::{Members, Wheel};

use super::ok;

/// Any package: each member is read, and a wheel is written again.
pub fn package(input: &[u8]) {
    let input = Bytes::copy_from_slice(input);
    for member in Members::of(&input).into_iter().flatten().filter_map(ok) {
        std::hint::black_box(member.container.bundles());
    }
    if let Some(wheel) = ok(Wheel::open(&input)) {
        let halve = |member: &gpuobj_package::Member| {
            let data = member.container.data();
            Ok::<_, gpuobj_object::Error>(Some(vec![data.slice(..data.len() / 2)]))
        };
        ok(wheel.write(std::io::sink(), halve));
    }
}
