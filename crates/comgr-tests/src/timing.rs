//! The benchmark's jobs on one code object. Each starts from a fresh data object, so no cache is warm.

use testkit::bench::{self, Cost};

use crate::client::{self, *};

/// Prints nanoseconds of CPU and wall time.
pub fn print(cost: Cost) {
    println!("{} {}", cost.cpu.as_nanos(), cost.wall.as_nanos());
}

pub fn run(job: &str, path: &str, target: &str) -> Cost {
    let bytes = client::read(path);
    bench::best_of(5, || {
        let data = data(kind::EXECUTABLE, "in", &bytes);
        let cost = bench::function(|| match job {
            "instructions" => instructions(&bytes, target),
            "symbols" => symbols(data),
            "metadata" => {
                let root = get!(get_data_metadata(data)).unwrap();
                walk(root, &mut [0; 1 << 16]);
                must!(destroy_metadata(root));
            }
            "unbundle" => unbundle(&bytes, target),
            _ => panic!("no job {job}"),
        });
        must!(release_data(data));
        cost
    })
}

/// `bytes` is a text section.
fn instructions(bytes: &[u8], target: &str) {
    let info = disassembler(&isa(target)).unwrap();
    let mut code = Code { bytes, print: &mut |_| (), target: None };
    let mut address = 0;
    while address < bytes.len() as u64 {
        address += get!(disassemble_instruction(info, address, &mut code)).unwrap_or(4);
    }
}

/// Asks a compressed bundle for the four IDs that the HIP runtime does.
fn unbundle(bytes: &[u8], target: &str) {
    let ids = [
        &format!("hipv4-amdgcn-amd-amdhsa--{target}"),
        "hipv4-amdgcn-amd-amdhsa--gfx9-generic",
        "hipv4-spirv64-amd-amdhsa--amdgcnspirv",
        "hipv4-spirv64-amd-amdhsa-unknown-amdgcnspirv",
    ];
    let job = Job::new(target, NO_LANGUAGE, &[]);
    with_array(&ids, |ids, count| must!(action_info_set_bundle_entry_ids(job.0, ids, count)));
    let outcome = job.run(UNBUNDLE, &[File::new(kind::OBJ_BUNDLE, "in", bytes)]);
    assert!(outcome.files[0].bytes.starts_with(b"\x7fELF"), "{}", outcome.log);
}

fn symbols(data: Handle) {
    let mut names = Vec::new();
    for_each_symbol(data, |symbol| names.push(symbol_name(symbol)));
    for name in &names {
        get!(symbol_get_info(get!(symbol_lookup(data, name)).unwrap(), 5)).unwrap();
    }
}

fn walk(node: Handle, buffer: &mut [u8; 1 << 16]) {
    match get!(get_metadata_kind(node)).unwrap() {
        1 => {
            let mut size = 0_usize;
            must!(get_metadata_string(node, &mut size, 0));
            assert!(size <= buffer.len());
            must!(get_metadata_string(node, &mut size, buffer));
        }
        2 => {
            _ = for_each_entry(node, |key, value| {
                [key, value].into_iter().for_each(|n| walk(n, buffer))
            })
        }
        3 => {
            for index in 0..get!(get_metadata_list_size(node)).unwrap() {
                let item = get!(index_list_metadata(node, index)).unwrap();
                walk(item, buffer);
                must!(destroy_metadata(item));
            }
        }
        _ => {}
    }
}
