use std::hint::black_box;

use bytes::Bytes;
use gpuobj_analysis::size::FileSize;
use gpuobj_object::{Container, bundle_table};

use super::{ok, print};

/// Any file: walked, measured and pruned.
pub fn container(input: &[u8]) {
    ok(bundle_table(input));
    let container = Container::new(Bytes::copy_from_slice(input));
    let mut size = FileSize::new(&container);
    for bundle in container.bundles().into_iter().filter_map(ok) {
        black_box((bundle.place(), bundle.file_range(), bundle.direct_entries()));
        for entry in bundle.entries().into_iter().filter_map(ok) {
            black_box((entry.target_id(), entry.format(), entry.stored_range()));
            entry.uri().inspect(|uri| print(uri));
            if let Some(offset) = entry.file_offset() {
                assert_eq!(input[offset as usize..][..entry.data().len()], entry.data()[..]);
            }
            size.add(&entry);
        }
    }
    black_box(size.parts());

    if let Some(pruned) = ok(gpuobj_prune::prune(&container, &["gfx90a".parse().unwrap()])) {
        let mut output = Vec::new();
        pruned.write_to(&mut output).unwrap();
        assert_eq!(output.len() as u64, pruned.size());
    }
}
