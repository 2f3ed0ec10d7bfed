//! What version 3 added and that needs no compiler. The expected values are from AMD's sources, and
//! from comgr 7.0.2.

use std::ffi::c_char;
use std::ptr;

use crate::client::*;

pub fn settings_read_back() {
    let info = get!(create_action_info()).unwrap();
    let sizes = [64_usize, 128, 256];
    assert_eq!(get!(action_info_get_block_sizes_count(info)), Ok(0));
    must!(action_info_set_block_sizes(info, sizes.as_ptr(), sizes.len()));
    assert_eq!(get!(action_info_get_block_sizes_count(info)), Ok(3));
    let mut room = [7_usize; 4];
    assert_eq!(comgr!(action_info_get_block_sizes(info, 2, &mut room)), INVALID_ARGUMENT);
    must!(action_info_get_block_sizes(info, room.len(), &mut room));
    assert_eq!(room, [64, 128, 256, 7]);
    must!(action_info_set_block_sizes(info, 0, 0));
    assert_eq!(get!(action_info_get_block_sizes_count(info)), Ok(0));

    let pairs = ["amdgcn-amd-amdhsa", "gfx900", "nvptx64-nvidia-cuda", "sm_90"];
    with_array(&pairs, |ids, _| must!(action_info_set_package_entry_ids(info, ids, 2)));
    let nulls = [ptr::null::<c_char>(); 2];
    assert_eq!(
        comgr!(action_info_set_package_entry_ids(info, nulls.as_ptr(), 1)),
        INVALID_ARGUMENT
    );
    assert_eq!(get!(action_info_get_package_entry_id_count(info)), Ok(2));
    let triple = fetch(|size, text| {
        comgr!(action_info_get_package_entry_id(info, 1, size, text, &mut 0_usize, 0))
    });
    assert_eq!(triple.unwrap(), b"nvptx64-nvidia-cuda\0");
    let processor = |index| fetch!(action_info_get_package_entry_id(info, index, &mut 0_usize, 0));
    assert_eq!([1, 2].map(processor), [Ok(b"sm_90\0".into()), Err(INVALID_ARGUMENT)]);

    let object = data(kind::EXECUTABLE, "in", &saxpy());
    let name = isa("gfx1250");
    assert_eq!(get!(hotswap_rewrite(object, &name, &name)), Err(INVALID_ARGUMENT));
    let options = [16_u64, 1];
    let rewritten = get!(hotswap_rewrite_with_options(object, &name, &name, options.as_ptr()));
    assert_eq!(rewritten, Err(INVALID_ARGUMENT));
}

fn property(name: &str, key: &str) -> Result<String, Status> {
    let root = get!(get_isa_metadata(&c_string(name)))?;
    let value = get!(metadata_lookup(root, &c_string(key)))?;
    Ok(text(&fetch!(get_metadata_string(value))?))
}

/// The newer ISA names, each with its processor. Version 2 refuses them all.
const NEWER_NAMES: [(&str, &str); 9] = [
    ("amdgcn-amd-amdhsa-llvm-gfx900", "gfx900"),
    ("amdgcn-amd-amdhsa-unknown-gfx11-generic", "gfx11-generic"),
    ("amdgpu9.42-amd-amdhsa--gfx942:xnack+", "gfx942"),
    ("amdgpu9.42-amd-amdhsa--", "gfx942"),
    ("amdgpu9.4-amd-amdhsa--gfx950", "gfx950"),
    ("amdgcn-amd-amdhsa--gfx1170", "gfx1170"),
    ("amdgcn-amd-amdhsa--gfx1310", "gfx1310"),
    ("amdgcn-amd-amdhsa--gfx12-5-generic", "gfx12-5-generic"),
    ("amdgcn-amd-amdhsa--gfx13-generic", "gfx13-generic"),
];

pub fn isa_names_follow_the_version() {
    let is_newer = version().0 == 3;
    let info = get!(create_action_info()).unwrap();
    let is_accepted = |name: &str| comgr!(action_info_set_isa_name(info, &c_string(name))) == 0;
    for (name, processor) in NEWER_NAMES {
        assert_eq!(is_accepted(name), is_newer, "{name}");
        assert_eq!(property(name, "Processor").ok().as_deref(), is_newer.then_some(processor));
    }
    for name in ["spirv64-amd-amdhsa--amdgcnspirv", "spirv64-amd-amdhsa-unknown-amdgcnspirv"] {
        assert_eq!(is_accepted(name), is_newer, "{name}");
        assert_eq!(property(name, "Name"), Err(INVALID_ARGUMENT));
        assert_eq!(disassembler(&c_string(name)), Err(INVALID_ARGUMENT));
    }
    assert_eq!(is_accepted("amdgcn-amd-amdhsa--gfx941"), !is_newer);
    for name in [
        "amdgpu9.42-amd-amdhsa--gfx90a",
        "amdgpu9.42-amd-amdhsa--GFX942",
        "amdgpu99-amd-amdhsa--gfx942",
        "amdgcn-amd-amdhsa--",
        "amdgcn-amd-amdhsa--amdgcnspirv",
        "amdgcn-amd-amdhsa-gfx900",
        "spirv64-amd-amdhsa--gfx900",
    ] {
        assert!(!is_accepted(name), "{name}");
    }
}

pub fn isa_metadata_is_current() {
    let keys = ["VGPRAllocGranule", "TotalNumVGPRs", "AddressableNumVGPRs", "ImageSupport"];
    for (processor, expected) in [
        ("gfx908", "4 256 256 1"),
        ("gfx90a", "8 512 512 1"),
        ("gfx90c", "4 256 256 1"),
        ("gfx942", "8 512 512 0"),
        ("gfx950", "8 512 512 0"),
        ("gfx9-4-generic", "8 512 512 0"),
        ("gfx1010", "8 1024 256 1"),
        ("gfx1030", "8 1024 256 1"),
        ("gfx1100", "24 1536 256 1"),
        ("gfx1170", "16 1024 256 1"),
        ("gfx12-5-generic", "16 1024 1024 0"),
        ("gfx1310", "24 1536 256 1"),
    ] {
        let name = format!("amdgcn-amd-amdhsa--{processor}");
        assert_eq!(
            keys.map(|key| property(&name, key).unwrap()).join(" "),
            expected,
            "{processor}"
        );
    }
    let name = "amdgpu9.42-amd-amdhsa-llvm-gfx942";
    let fields = ["Name", "Architecture", "Environment"].map(|key| property(name, key).unwrap());
    assert_eq!(fields, [name, "amdgpu9.42", "llvm"]);
}

pub fn print_cache_identifier() {
    let identifier = get!(get_cache_identifier()).unwrap();
    assert_eq!(get!(get_cache_identifier()), Ok(identifier));
    println!("{}", from_c(identifier as *const c_char));
}
