use std::collections::BTreeSet;
use std::fmt::Write;

use gpuobj_target::{Processor, Resource, Usage, WaveSize};
use testkit::{Release, RunExt};

fn usage(wave_size: WaveSize, edit: impl FnOnce(&mut Usage)) -> Usage {
    let mut usage = Usage::new(wave_size);
    edit(&mut usage);
    usage
}

fn processor(name: &str) -> Processor {
    name.parse().unwrap()
}

/// What a generated kernel is made to use.
#[derive(Clone, Debug, Default)]
struct Request {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    workgroup_sizes: Option<(u32, u32)>,
    most_waves: Option<u32>,
}

/// Kernels on both sides of each limit, then seeded mixtures.
fn requests(processor: Processor, thorough: bool) -> Vec<Request> {
    let limits = processor.limits();
    let none = Request::default;
    let mut all = vec![none()];
    let around = |edges: Vec<u32>| edges.into_iter().flat_map(|edge| [edge, edge + 1]);
    let registers = |edges: Vec<u32>, most| around(edges).filter(move |&count| count <= most);
    let vgpr_edges = if thorough { (24..=256).step_by(4).collect() } else { vec![24, 48, 96, 120] };
    all.extend(registers(vgpr_edges, 256).map(|vgprs| Request { vgprs, ..none() }));
    let lds_edges = if thorough { vec![1, 2, 3, 5, 7, 9, 13, 24, 33] } else { vec![3] };
    let lds = around(lds_edges.into_iter().map(|groups| limits.lds_bytes / groups).collect());
    for lds_bytes in lds.filter(|&size| size <= limits.lds_bytes) {
        all.push(Request { lds_bytes, workgroup_sizes: Some((1, 128)), ..none() });
    }
    let sgpr_edges = if thorough { (42..=100).step_by(2).collect() } else { vec![60, 98] };
    // A hardware fault fixes the allocation of these two at 96.
    let most_sgprs = if matches!(processor.name(), "gfx802" | "gfx805") { 90 } else { 102 };
    all.extend(registers(sgpr_edges, most_sgprs).map(|sgprs| Request { sgprs, ..none() }));
    if !thorough {
        return all;
    }
    for size in [1, 32, 33, 64, 65, 128, 192, 320, 448, 576, 704, 768, 896, 1024] {
        all.push(Request { workgroup_sizes: Some((size, size)), ..none() });
    }
    let mut rng = fastrand::Rng::with_seed(processor.machine().into());
    for _ in 0..40 {
        let largest = 32 * rng.u32(1..=32);
        all.push(Request {
            vgprs: rng.u32(..64),
            agprs: rng.u32(..=limits.agprs_per_wave / 2),
            sgprs: rng.u32(..90),
            lds_bytes: rng.u32(..=limits.lds_bytes) >> rng.u32(..7),
            workgroup_sizes: Some((if rng.bool() { 1 } else { largest }, largest)),
            most_waves: None,
        });
    }
    all.extend((1..8).map(|waves| Request {
        workgroup_sizes: Some((1, 64)),
        most_waves: Some(waves),
        ..none()
    }));
    all
}

fn kernel(index: usize, request: &Request) -> String {
    let clobbers: Vec<String> = [('v', request.vgprs), ('a', request.agprs), ('s', request.sgprs)]
        .into_iter()
        .filter(|&(_, count)| count > 0)
        .map(|(file, count)| format!("~{{{file}{}}}", count - 1))
        .collect();
    let (smallest, largest) = request.workgroup_sizes.unwrap_or((1, 256));
    let cap = request.most_waves.map(|waves| format!(r#""amdgpu-waves-per-eu"="1,{waves}""#));
    format!(
        r#"define amdgpu_kernel void @k{index}() #0 "amdgpu-flat-work-group-size"="{smallest},{largest}" "amdgpu-lds-size"="{}" {} {{
            call void asm sideeffect "", "{}"()
            ret void
        }}"#,
        request.lds_bytes,
        cap.unwrap_or_default(),
        clobbers.join(","),
    )
}

/// Compares each kernel with clang's comment, and returns the limits that were met.
fn compare_with_clang(
    processor: Processor,
    wave_size: WaveSize,
    wgp_mode: bool,
    thorough: bool,
) -> BTreeSet<Option<Resource>> {
    let requests = requests(processor, thorough);
    // As attributes, since clang's driver refuses wave64 on gfx1310, where its back end has it.
    let lanes = wave_size.lanes();
    let mut features = format!("+wavefrontsize{lanes}");
    if processor.limits().has_wgp_mode {
        features += if wgp_mode { ",-cumode" } else { ",+cumode" };
    }
    let mut source = format!("attributes #0 = {{ \"target-features\"=\"{features}\" }}\n");
    for (index, request) in requests.iter().enumerate() {
        writeln!(source, "{}", kernel(index, request)).unwrap();
    }
    let mut clang = Release::Llvm23.clang();
    clang.args("-target amdgcn-amd-amdhsa -nogpulib -O0 -S -x ir - -o -".split(' '));
    clang.arg(format!("-mcpu={processor}"));
    let assembly = clang.text_with(source);

    let comments: Vec<&str> = assembly.split("; Kernel info:").skip(1).collect();
    assert_eq!(comments.len(), requests.len());
    let compare = |(request, comment): (&Request, &str)| {
        let field = |name: &str| -> Option<u32> {
            let line = comment.lines().find_map(|line| line.strip_prefix(name))?;
            line.split_whitespace().next()?.parse().ok()
        };
        let (smallest, largest) = request.workgroup_sizes.unwrap_or((1, 256));
        let usage = usage(wave_size, |usage| {
            usage.vgprs = field("; TotalNumVgprs:").or(field("; NumVgprs:")).unwrap();
            usage.agprs = field("; NumAgprs:").unwrap_or(0);
            usage.sgprs = field("; TotalNumSgprs:").unwrap();
            usage.reserved_sgprs = field("; NumSGPRsForWavesPerEU:").unwrap();
            usage.lds_bytes = field("; LDSByteSize:").unwrap();
            usage.workgroup_sizes = smallest..=largest;
            usage.wgp_mode = wgp_mode;
            if request.most_waves.is_some() {
                usage.reserved_vgprs = field("; NumVGPRsForWavesPerEU:").unwrap();
            }
        });
        let ours = processor.occupancy(&usage);
        assert_eq!(Some(ours.waves), field("; Occupancy:"), "{processor} {usage:?} {request:?}");
        if smallest == largest {
            let simds = if processor.limits().has_wgp_mode && !wgp_mode { 2 } else { 4 };
            let group_waves = largest.div_ceil(wave_size.lanes());
            let groups = field("; Occupancy:").unwrap() * simds / group_waves;
            let whole = (groups * group_waves).div_ceil(simds);
            assert_eq!(processor.launch_occupancy(&usage).waves, whole, "{processor} {usage:?}");
        }
        ours.limited_by
    };
    requests.iter().zip(comments).map(compare).collect()
}

#[test]
#[ignore = "needs clang 23"]
fn equals_clangs_across_each_limit_on_each_kind_of_hardware() {
    let mut seen = Vec::new();
    let mut met = BTreeSet::new();
    for processor in Processor::all().filter(|p| Release::of(p.name()) != Release::Llvm15) {
        let kind = (processor.generation(), processor.limits());
        let is_new = !seen.contains(&kind);
        seen.push(kind);
        met.extend(compare_with_clang(processor, processor.default_wave_size(), true, is_new));
        if is_new && processor.limits().has_wgp_mode {
            compare_with_clang(processor, WaveSize::Wave64, true, true);
            compare_with_clang(processor, WaveSize::Wave32, false, true);
        }
    }
    assert_eq!(met.len(), 6, "each resource, and none, should have been the limit: {met:?}");
}

#[test]
fn names_the_limit_and_the_least_saving_that_gains_a_wave() {
    let check = |edit: fn(&mut Usage), waves, limit, advice: Option<&str>| {
        let (gfx906, usage) = (processor("gfx906"), usage(WaveSize::Wave64, edit));
        let occupancy = gfx906.occupancy(&usage);
        assert_eq!((occupancy.waves, occupancy.limited_by), (waves, limit));
        assert_eq!(gfx906.next_wave(&usage).map(|gain| gain.to_string()).as_deref(), advice);
    };
    let (vgprs, sgprs, lds) = (Some(Resource::Vgprs), Some(Resource::Sgprs), Some(Resource::Lds));
    check(|u| u.vgprs = 24, 10, None, None);
    check(|u| u.vgprs = 65, 3, vgprs, Some("1 VGPR fewer would give 4 waves per SIMD"));
    check(|u| u.sgprs = 84, 7, sgprs, Some("4 SGPRs fewer would give 8 waves per SIMD"));
    check(
        |u| (u.lds_bytes, u.workgroup_sizes) = (20_000, 256..=256),
        3,
        lds,
        Some("3616 LDS bytes fewer would give 4 waves per SIMD"),
    );
    check(
        |u| (u.vgprs, u.sgprs) = (32, 72),
        8,
        vgprs,
        Some("4 VGPRs and 8 SGPRs fewer would give 9 waves per SIMD"),
    );
    check(|u| u.workgroup_sizes = 1024..=1024, 8, Some(Resource::WorkgroupSize), None);
    check(|u| u.reserved_vgprs = 128, 2, vgprs, None);
}

#[test]
fn impossible_usage_is_one_wave() {
    for processor in Processor::all() {
        let usage = usage(WaveSize::Wave32, |u| {
            (u.vgprs, u.sgprs, u.lds_bytes) = (u32::MAX, u32::MAX, u32::MAX);
            u.workgroup_sizes = std::ops::RangeInclusive::new(u32::MAX, 0);
        });
        assert_eq!(processor.occupancy(&usage).waves, 1);
        assert!(processor.next_wave(&usage).is_some_and(|gain| gain.waves > 1));
    }
}
