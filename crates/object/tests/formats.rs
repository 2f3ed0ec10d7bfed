//! The formats that no installed tool writes, built here from their descriptions.

use gpuobj_object::{
    AmdObject, ArgumentKind, Container, Entry, ErrorKind, Metadata, Refusal, Result, Uri, Value,
    write_bundle,
};

fn entries(data: Vec<u8>) -> Vec<Result<Entry>> {
    Container::new(data.into()).entries().collect()
}

fn contents(data: Vec<u8>) -> Vec<String> {
    let describe = |e: Entry| format!("{} {}", e.target().unwrap(), e.data().escape_ascii());
    entries(data).into_iter().map(|entry| describe(entry.unwrap())).collect()
}

fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[test]
fn ids_are_split_from_the_left() {
    for (id, target) in [
        ("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic", Some("gfx10-3-generic")),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-:sramecc+", Some("gfx90a:sramecc+:xnack-")),
        ("hip-amdgcn-amd-amdhsa-gfx906:xnack-", Some("gfx906:xnack-")),
        ("hip-amdgcn-amd-amdhsa-unknown-gfx11-generic", Some("gfx11-generic")),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", Some("amdgcnspirv")),
        ("openmp-amdgcn-amd-amdhsa-", None),
    ] {
        let bundle = write_bundle(&[("host-x86_64-unknown-linux-gnu-", ""), (id, "code")], 1);
        let [Ok(entry)] = &entries(bundle)[..] else { panic!("{id}") };
        assert_eq!(entry.target(), target);
    }
}

#[test]
fn an_offload_binary_of_version_2_has_several_entries() {
    // The header, entries at 32 and 72, a string pair for each at 112 and 136, and text from 160.
    let entry = |map, image| words(&[4 << 16 | 2, map, 1, image, 3]);
    let binary = [
        b"\x10\xff\x10\xad\x02\0\0\0".to_vec(),
        words(&[185, 32, 2]),
        entry(112, 179),
        entry(136, 182),
        words(&[160, 165, 7, 160, 172, 7]),
        b"arch\0gfx900\0gfx942\0onetwo".to_vec(),
    ];
    assert_eq!(contents(binary.concat().repeat(2)), ["gfx900 one", "gfx942 two"].repeat(2));
}

#[test]
fn a_compressed_kpack_archive_has_a_frame_for_each_entry() {
    let mut archive = b"KPAK\x01\0\0\0".to_vec();
    archive.resize(64, 0);
    archive.extend(2_u32.to_le_bytes());
    for code in ["first", "second"] {
        let frame = zstd::bulk::compress(code.as_bytes(), 0).unwrap();
        archive.extend([&(frame.len() as u32).to_le_bytes()[..], &frame].concat());
    }
    let table = archive.len() as u64;
    archive[8..16].copy_from_slice(&table.to_le_bytes());
    archive.extend(
        b"\x83\xb2compression_scheme\xafzstd-per-kernel\xabzstd_offset\x40\xa3toc\x81\xa6a.so#0\x82\
        \xa7gfx1100\x82\xa7ordinal\x01\xadoriginal_size\x06\
        \xa7gfx1101\x82\xa7ordinal\x00\xadoriginal_size\x05",
    );
    assert_eq!(contents(archive.clone()), ["gfx1100 second", "gfx1101 first"]);
    for size in 0..archive.len() {
        assert!(entries(archive[..size].to_vec()).iter().any(Result::is_err), "{size}");
    }
    *archive.last_mut().unwrap() = 9;
    let [Ok(good), Err(error)] = &entries(archive)[..] else { panic!() };
    assert!(good.uri().is_none() && error.to_string().contains("gfx1101: offset 0x48"), "{error}");
}

#[test]
fn messagepack_keeps_order_and_scalar_types() {
    let data = b"\x82\xa1z\x97\xc0\xc3\xff\xd1\xff\x00\xd0\x05\xca\x3f\xc0\0\0\
        \xcf\xff\xff\xff\xff\xff\xff\xff\xff\xa1a\xa212";
    let tree = Metadata::from_msgpack(data).unwrap();
    let keys: Vec<_> = tree.root().entries().map(|(key, _)| key.to_text()).collect();
    assert_eq!(keys, ["z", "a"]);
    let values: Vec<_> = tree.root().get("z").unwrap().items().map(|item| item.value()).collect();
    use Value::*;
    assert_eq!(
        values,
        [Null, Bool(true), Signed(-1), Signed(-256), Unsigned(5), Float(1.5), Unsigned(u64::MAX)]
    );
    assert_eq!(tree.root().get("a").unwrap().value(), String("12"));
}

#[test]
fn any_string_comes_back_from_the_yaml_that_is_printed() {
    for text in [
        "",
        "12",
        "0x1f",
        "true",
        "null",
        "~",
        ".inf",
        "1e3",
        "a: b",
        "- a",
        "a #b",
        " a",
        "*a",
        "\"\\\n\x1b\u{202e}é😀",
    ] {
        let data = [&[0x81, 0xa1, b'k', 0xa0 + text.len() as u8], text.as_bytes()].concat();
        let yaml = Metadata::from_msgpack(&data).unwrap().to_string();
        assert_eq!(
            yaml_rust2::YamlLoader::load_from_str(&yaml).unwrap()[0]["k"].as_str(),
            Some(text)
        );
    }
}

#[test]
fn metadata_may_nest_128_deep_and_no_more() {
    let msgpack = |depth| Metadata::from_msgpack(&[vec![0x91; depth], vec![0]].concat());
    let yaml = |depth| Metadata::from_yaml(&("- ".repeat(depth) + "0"));
    let aliased = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 2), "]".repeat(depth - 2));
        Metadata::from_yaml(&format!("a: &a {open}{close}\nb: [*a]"))
    };
    for read in [msgpack, yaml, aliased] {
        assert!(read(128).is_ok());
        assert_eq!(read(129).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_uri_has_c_numbers_and_percent_escapes() {
    for text in ["file:///a%20b#offset=16&size=8", "FILE:///a b?size=010&offset=0x10\r\n"] {
        assert_eq!(text.parse::<Uri>().unwrap(), Uri::new("/a b", 16, 8));
    }
    assert_eq!("file:///a".parse::<Uri>().unwrap().size, None);
    assert!("file:///a#offset=ten".parse::<Uri>().is_err());
}

/// The sample's code object for a target. None of them states a feature.
fn saxpy(target: &str) -> Vec<u8> {
    let sample = Container::read("../../samples/saxpy.hipfb").unwrap();
    sample.entries().map(Result::unwrap).find(|entry| entry.is_for(target)).unwrap().data().to_vec()
}

fn bundled_as(target: &str, code: &[u8]) -> Entry {
    let bundle = write_bundle(&[(format!("hipv4-amdgcn-amd-amdhsa--{target}"), code)], 1);
    entries(bundle).remove(0).unwrap()
}

#[test]
fn a_gpu_must_suit_both_the_id_and_the_header() {
    let loads = |id, code: &[u8], gpu: &str| bundled_as(id, code).loads_on(gpu.parse().unwrap());
    // Bits 8 and 9 of `e_flags` are 2 for `xnack-`.
    let mut xnack_off = saxpy("gfx90a");
    xnack_off[49] = xnack_off[49] & !3 | 2;
    assert_eq!(loads("gfx90a", &xnack_off, "gfx90a:xnack-"), Ok(()));
    assert_eq!(loads("gfx90a", &xnack_off, "gfx90a"), Ok(()));
    let refusal = loads("gfx90a", &xnack_off, "gfx90a:xnack+").unwrap_err();
    assert_eq!(refusal.to_string(), "the code is for gfx90a:xnack-");
    assert!(loads("gfx90a:xnack-", &saxpy("gfx90a"), "gfx90a:xnack+").is_err());
    assert!(matches!(loads("gfx90a:xnack+", &xnack_off, "gfx90a"), Err(Refusal::Conflict { .. })));
    assert!(matches!(loads("gfx942", &xnack_off, "gfx942"), Err(Refusal::Conflict { .. })));

    assert_eq!(loads("gfx11-generic", &saxpy("gfx1100"), "gfx1100"), Ok(()));
    assert!(loads("gfx11-generic", &saxpy("gfx1100"), "gfx1101").is_err());
    assert_eq!(loads("gfx90a", b"junk", "gfx90a"), Err(Refusal::NotCode));
    assert!(matches!(loads("gfx90a", &xnack_off[..99], "gfx90a"), Err(Refusal::Damaged(_))));
}

#[test]
fn a_processors_name_matches_its_code_with_any_features() {
    let entry = bundled_as("gfx90a:xnack+", b"");
    for name in ["gfx90a", "GFX90A:sramecc-", "amdgcn-amd-amdhsa--gfx90a:xnack+"] {
        assert!(entry.is_for(name), "{name}");
    }
    assert!(!entry.is_for("gfx90a:xnack-") && !entry.is_for("gfx90"));
}

#[test]
fn a_zebin_has_its_gpus_name() {
    let zebin = Container::read("../../tests/samples/intel/call.zebin").unwrap();
    assert_eq!(zebin.entries().next().unwrap().unwrap().target(), Some("skl"));
}

#[test]
fn a_kernels_arguments_are_those_of_its_source() {
    let arguments = AmdObject::parse(saxpy("gfx942").into()).unwrap().arguments().unwrap();
    let (_, saxpy) = arguments.iter().find(|(name, _)| name.contains("saxpy")).unwrap();
    let layout: Vec<_> = saxpy.iter().map(|a| (a.offset, a.size, a.kind.clone())).collect();
    use ArgumentKind::*;
    assert_eq!(
        layout[..4],
        [(0, 4, ByValue), (8, 8, GlobalBuffer), (16, 8, GlobalBuffer), (24, 4, ByValue)]
    );
}
