use gpuobj_target::TargetId;

#[test]
fn every_spelling_gives_the_canonical_one() {
    for (typed, canonical) in [
        ("gfx90a", "gfx90a"),
        (" GFX90A:XNACK+:SramEcc-\r\n", "gfx90a:sramecc-:xnack+"),
        ("amdgcn-amd-amdhsa--gfx906:xnack-", "gfx906:xnack-"),
        ("hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack-", "gfx9-4-generic:xnack-"),
        ("gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("Fiji", "gfx803"),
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
        ("gfx941", "did you mean gfx942?"),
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
