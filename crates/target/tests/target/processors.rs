use std::collections::BTreeSet;

use gpuobj_target::{Processor, WaveSize};
use testkit::{Release, RunExt};

/// The processors that clang 23 knows.
fn current() -> impl Iterator<Item = Processor> {
    Processor::all().filter(|processor| Release::of(processor.name()) != Release::Llvm15)
}

#[test]
#[ignore = "needs clang 23"]
fn names_are_exactly_those_that_clang_accepts_and_the_two_withdrawn() {
    let refusal = Release::Llvm23
        .clang()
        .args("-cc1 -triple amdgcn-amd-amdhsa -target-cpu none -fsyntax-only".split(' '))
        .run();
    let refusal = String::from_utf8(refusal.stderr).unwrap();
    let (_, list) = refusal.split_once("values are: ").unwrap();
    let theirs: BTreeSet<&str> = list.trim().split(", ").collect();

    let old: Vec<&str> = Processor::all().flat_map(Processor::old_names).copied().collect();
    assert_eq!((Processor::all().len(), old.len()), (63, 18));
    assert_eq!(current().map(Processor::name).chain(old).collect::<BTreeSet<_>>(), theirs);
}

/// Assembles for a processor. Returns the object, or the complaints.
fn assemble(name: &str, source: &str) -> Result<Vec<u8>, String> {
    let output = Release::of(name)
        .clang()
        .args("-cc1as -triple amdgcn-amd-amdhsa -filetype obj -o - -target-cpu".split(' '))
        .arg(name)
        .run_with(source);
    let complaints = String::from_utf8(output.stderr).unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(complaints) }
}

#[test]
#[ignore = "needs clang 15, 22 and 23"]
fn machine_numbers_versions_and_features_are_those_that_llvm_writes() {
    let version =
        ["number", "minor", "stepping"].map(|part| format!(".amdgcn.gfx_generation_{part}"));
    let source = format!(".ascii \"version\"\n.byte {}", version.join(", "));
    // No release at hand knows gfx941.
    for processor in Processor::all().filter(|processor| processor.name() != "gfx941") {
        for name in [processor.name()].iter().chain(processor.old_names()) {
            let object = assemble(name, &source).unwrap();
            let [machine, features] = [object[48], object[49]];
            assert_eq!(Processor::from_machine(machine.into()), Some(processor), "{name}");
            assert_eq!(Processor::from_name(name), Some(processor));
            assert_eq!(processor.supports_xnack(), features & 0b0011 != 0, "{name}");
            assert_eq!(processor.supports_sramecc(), features & 0b1100 != 0, "{name}");

            let at = object.windows(7).position(|text| text == b"version").unwrap() + 7;
            let ours = processor.version();
            assert_eq!([ours.major, ours.minor, ours.stepping], object[at..at + 3], "{name}");
        }
    }
}

#[test]
#[ignore = "needs clang 22 and 23"]
fn the_last_register_assembles_and_the_next_does_not() {
    for processor in current() {
        let limits = processor.limits();
        // gfx125x reaches past v255 through s_set_vgpr_msb, not by number.
        let (vgprs, sgprs) = (limits.vgprs_per_wave.min(256), limits.sgprs_per_wave);
        let source = format!(
            "v_mov_b32 v{vgprs}, 0\ns_mov_b32 s{sgprs}, 0\nv_accvgpr_write_b32 a255, 0\n\
             v_mov_b32 v{}, 0\ns_mov_b32 s{}, 0\n",
            vgprs - 1,
            sgprs - 1
        );
        let complaints = assemble(processor.name(), &source).unwrap_err();
        let refused = [1, 2, 3, 4, 5].map(|line| complaints.contains(&format!("<stdin>:{line}:")));
        assert_eq!(refused, [true, true, limits.agprs_per_wave == 0, false, false], "{processor}");
    }
}

#[test]
#[ignore = "needs clang 23"]
fn lds_limit_and_default_wave_size_are_llvms() {
    for processor in current() {
        let limit = processor.limits().lds_bytes;
        let source = format!(
            r#"define amdgpu_kernel void @k() "amdgpu-lds-size"="{}" {{ ret void }}"#,
            limit + 1
        );
        let mut clang = Release::Llvm23.clang();
        clang.args("-cc1 -triple amdgcn-amd-amdhsa -S -x ir -o - -target-cpu".split(' '));
        let output = clang.arg(processor.name()).run_with(source);
        let assembly = String::from_utf8(output.stdout).unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(
            complaint.contains(&format!("exceeds limit ({limit})")),
            "{processor}: {complaint}"
        );
        let is_wave32 = assembly.contains(".wavefront_size: 32");
        assert_eq!(processor.default_wave_size() == WaveSize::Wave32, is_wave32, "{processor}");
    }
}

#[test]
fn a_version_names_its_real_processor() {
    for processor in Processor::all().filter(|p| !p.is_generic()) {
        let version = processor.version();
        let name = format!("gfx{}{}{:x}", version.major, version.minor, version.stepping);
        assert_eq!(processor.name(), name);
        assert_eq!(Processor::from_version(version), Some(processor));
    }
}
