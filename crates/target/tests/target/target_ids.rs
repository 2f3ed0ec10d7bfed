use gpuobj_target::{Processor, TargetId, Triple};

#[test]
fn every_spelling_gives_the_canonical_one() {
    for (typed, canonical) in [
        ("gfx90a", "gfx90a"),
        (" GFX90A:XNACK+:SramEcc-\r\n", "gfx90a:sramecc-:xnack+"),
        ("amdgcn-amd-amdhsa--gfx906:xnack-", "gfx906:xnack-"),
        ("hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack-", "gfx9-4-generic:xnack-"),
        ("gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("Fiji", "gfx803"),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942", "gfx942"),
        ("amdgcn-amd-amdhsa-unknown-gfx12-5-generic:xnack-", "gfx12-5-generic:xnack-"),
        ("hip-amdgpu9.0a-amd-amdhsa--gfx90a:xnack+", "gfx90a:xnack+"),
        ("AMDGPU-amd-amdhsa--gfx1310", "gfx1310"),
        ("hip-amdgcn-amd-amdhsa-gfx906:xnack-", "gfx906:xnack-"),
        ("amdgpu9.0a-amd-amdhsa", "gfx90a"),
        ("amdgpu11.00-amd-amdhsa-unknown", "gfx1100"),
    ] {
        assert_eq!(typed.parse::<TargetId>().unwrap().to_string(), canonical);
    }
}

#[test]
fn a_mistake_is_named_with_the_nearest_processor() {
    for (typed, message) in [
        ("gxf90a", "did you mean gfx90a?"),
        ("gfx11generic", "did you mean gfx11-generic?"),
        ("gfx1037", "did you mean gfx1036?"),
        ("gfx1131", "did you mean gfx1151?"),
        ("gfx943", "did you mean gfx942?"),
        ("1100", "did you mean gfx1100?"),
        ("gfx1030:xnack+", "gfx1030 has no xnack setting"),
        ("gfx90a:xnack", "with + or -"),
        ("gfx90a:xnack+:xnack-", "at most once"),
    ] {
        let error = typed.parse::<TargetId>().unwrap_err().to_string();
        assert!(error.contains(message), "{typed}: {error}");
    }
    assert_eq!(
        "radeon-pro".parse::<TargetId>().unwrap_err().to_string(),
        "unknown processor \"radeon-pro\""
    );
}

#[test]
fn a_product_is_found_however_it_is_written() {
    for (typed, target) in [
        ("mi300x", "gfx942"),
        ("AMD Instinct\u{2122} MI300X VF", "gfx942"),
        ("MI-250X:XNACK+", "gfx90a:xnack+"),
        ("RX 7900 XTX", "gfx1100"),
        ("7900xtx", "gfx1100"),
        ("amd_radeon_pro_w7900", "gfx1100"),
        ("Radeon 8060S", "gfx1151"),
        (" AMD Radeon(TM) 780M Graphics\r\n", "gfx1103"),
        ("AMD Radeon AI PRO R9700", "gfx1201"),
        ("radeon vii", "gfx906"),
        ("gfx90a:xnack-", "gfx90a:xnack-"),
    ] {
        assert_eq!(TargetId::lookup(typed).unwrap().to_string(), target, "{typed}");
    }
    for processor in Processor::all() {
        for product in processor.products() {
            assert_eq!(TargetId::lookup(product), Ok(processor.into()), "{product}");
        }
    }
}

#[test]
fn an_unknown_product_is_never_taken_for_a_similar_one() {
    for (typed, message) in [
        ("RX 7950 XTX", "the nearest known name is RX 7900 XTX"),
        ("Radeon Pro 5600", "unknown"),
        ("AMD Radeon Graphics", "unknown processor"),
        ("", "unknown processor"),
        ("1100", "did you mean gfx1100?"),
        ("gxf90a", "did you mean gfx90a?"),
        ("RX 7900 XTX:xnack+", "gfx1100 has no xnack setting"),
    ] {
        let error = TargetId::lookup(typed).unwrap_err().to_string();
        assert!(error.contains(message), "{typed}: {error}");
    }
}

#[test]
fn bitcode_is_amds_by_either_spelling_of_its_triple() {
    for text in
        ["22.1.0amdgcn-amd-amdhsak.cl", "23.1.4amdgpu9.0a-amd-amdhsak.cl", "amdgpu-amd-amdhsa"]
    {
        assert!(Triple::amd_occurs_in(text.as_bytes()), "{text}");
    }
    assert!(!Triple::amd_occurs_in(b"amdgpu-no-queue-ptr amdgpu_open x86_64-pc-linux-gnu amdgpu"));
}
