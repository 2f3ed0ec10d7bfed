use gpuobj_target::{Advice, Processor, Resource, Usage};

/// The occupancy, its limit and the advice, on one line.
fn verdict(processor: &str, edit: impl FnOnce(&mut Usage)) -> String {
    let processor: Processor = processor.parse().unwrap();
    let mut usage = Usage::new(processor.default_wave_size());
    edit(&mut usage);
    let occupancy = processor.launch_occupancy(&usage);
    let limit = occupancy.limited_by.map_or("none", Resource::name);
    format!("{} {limit}: {}", occupancy.waves, processor.advice(&usage))
}

#[test]
fn a_launchs_lds_is_added_and_rounded_up_to_the_allocation_unit() {
    let launch = |u: &mut Usage| {
        (u.lds_bytes, u.dynamic_lds_bytes) = (104, 13_000);
        u.launch_workgroup_size = Some(256);
    };
    assert_eq!(verdict("gfx942", launch), "4 lds: 304 LDS bytes fewer would give 5 waves per SIMD");
}

#[test]
fn a_step_is_a_whole_workgroup() {
    // 160 registers leave room for three waves, and a workgroup puts two on each SIMD.
    assert_eq!(
        verdict("gfx942", |u| (u.vgprs, u.workgroup_sizes) = (160, 512..=512)),
        "2 vgprs: 32 VGPRs fewer would give 4 waves per SIMD"
    );
}

#[test]
fn the_register_file_that_binds_is_named() {
    let with = |vgprs, agprs| move |u: &mut Usage| (u.vgprs, u.agprs) = (vgprs, agprs);
    assert_eq!(
        verdict("gfx908", with(132, 132)),
        "1 agprs: 4 AGPRs fewer would give 2 waves per SIMD, with at most 128 VGPRs"
    );
    assert_eq!(
        verdict("gfx908", with(140, 132)),
        "1 vgprs: 12 VGPRs and 4 AGPRs fewer would give 2 waves per SIMD"
    );
    assert_eq!(
        verdict("gfx90a", with(264, 132)),
        "1 vgprs: 8 vector registers (VGPRs + AGPRs) fewer would give 2 waves per SIMD"
    );
}

#[test]
fn where_no_saving_helps_the_reason_is_given() {
    assert_eq!(verdict("gfx1100", |_| ()), "16 none: every wave slot is filled");
    assert_eq!(
        verdict("gfx906", |u| (u.vgprs, u.workgroup_sizes) = (32, 1024..=1024)),
        "8 vgprs: only another workgroup size would gain a wave"
    );
    assert_eq!(
        verdict("gfx906", |u| u.reserved_vgprs = 128),
        "2 vgprs: the descriptor reserves more VGPRs than are used"
    );
    assert_eq!(
        verdict("gfx802", |u| u.sgprs = 96),
        "7 sgprs: this processor fixes the SGPRs that each wave takes"
    );
}

#[test]
fn a_kernel_that_cannot_launch_has_no_waves_and_is_told_what_would_fit() {
    assert_eq!(
        verdict("gfx942", |u| u.dynamic_lds_bytes = 98_304),
        "0 lds: cannot launch: a workgroup asks for 98304 bytes of LDS, and at most 65536 fit"
    );
    assert_eq!(
        verdict("gfx942", |u| (u.workgroup_sizes, u.launch_workgroup_size) = (1..=256, Some(512))),
        "0 workgroup_size: cannot launch: the workgroup size is 512, and the largest allowed is 256"
    );
    assert_eq!(
        verdict("gfx942", |u| (u.vgprs, u.launch_workgroup_size) = (200, Some(1024))),
        "0 vgprs: cannot launch: a workgroup doesn't fit with 200 VGPRs; it would with 128, \
         or with at most 512 work-items"
    );
}

#[test]
fn a_saving_gives_the_waves_that_it_promises_and_a_smaller_one_gives_none() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut savings = 0;
    for processor in Processor::all().cycle().take(10_000) {
        let mut usage = Usage::new(processor.default_wave_size());
        usage.vgprs = random.u32(1..=256);
        usage.sgprs = random.u32(1..=108);
        usage.dynamic_lds_bytes = random.u32(..=processor.limits().lds_bytes) >> random.u32(..6);
        usage.launch_workgroup_size = random.bool().then(|| random.u32(1..=1024));
        usage.wgp_mode = random.bool();
        let now = processor.launch_occupancy(&usage).waves;
        let advice = processor.advice(&usage);
        assert_eq!(now == 0, matches!(advice, Advice::CannotLaunch(_)), "{processor} {usage:?}");
        let Advice::Save(gain) = advice else { continue };

        let waves_after = |[vgprs, sgprs, lds_bytes]: [u32; 3]| {
            let mut leaner = usage.clone();
            leaner.vgprs -= vgprs;
            leaner.sgprs -= sgprs;
            leaner.dynamic_lds_bytes -= lds_bytes;
            processor.launch_occupancy(&leaner).waves
        };
        let saving = [gain.vgprs, gain.sgprs, gain.lds_bytes];
        assert!(gain.waves > now && waves_after(saving) == gain.waves, "{processor} {usage:?}");
        for part in (0..3).filter(|&part| saving[part] > 0) {
            let mut smaller = saving;
            smaller[part] -= 1;
            assert_eq!(waves_after(smaller), now, "{processor} {usage:?}");
        }
        savings += 1;
    }
    assert!(savings > 5000, "{savings}");
}
