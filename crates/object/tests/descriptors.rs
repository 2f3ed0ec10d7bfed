//! What the header and the descriptor say, against what clang 23 was told to put there.

use gpuobj_object::{AmdObject, CodeObject};
use testkit::{Release, RunExt};

/// An object with one kernel. Its metadata says that the kernel uses almost nothing.
fn assemble(os: &str, processor: &str, directives: &str) -> Vec<u8> {
    let directives: String =
        directives.split(", ").map(|line| format!(".amdhsa_{line}\n")).collect();
    let kernel = format!(
        ".globl k\n.p2align 8\n.type k,@function\nk: s_endpgm\n.size k, 4\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}.end_amdhsa_kernel\n{METADATA}"
    );
    let mut clang = Release::Llvm23.clang();
    clang.args(["-cc1as", "-filetype", "obj", "-o", "-", "-target-cpu", processor]);
    clang.args(["-triple", &format!("amdgcn-amd-{os}")]);
    let output = clang.run_with(if os == "amdhsa" { &kernel } else { "s_endpgm" });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

const METADATA: &str = ".amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
      .sgpr_count: 8, .vgpr_count: 8, .max_flat_workgroup_size: 256 }
.end_amdgpu_metadata
";

#[test]
#[ignore = "needs clang 23"]
fn the_newer_processors_have_the_fields_that_their_assembler_sets() {
    let wide = "inst_pref_size 255, user_sgpr_count 32, named_barrier_count 5";
    let wide_fields =
        [("inst_pref_size", Some(255)), ("user_sgpr_count", Some(32)), ("named_bar_cnt", Some(5))];
    let narrow_fields = |ieee_mode| {
        [("inst_pref_size", Some(63)), ("enable_ieee_mode", ieee_mode), ("named_bar_cnt", None)]
    };
    for (processor, directives, fields, reserved_vgprs) in [
        ("gfx1154", "inst_pref_size 63", narrow_fields(Some(1)), 104),
        ("gfx1170", "inst_pref_size 63", narrow_fields(None), 104),
        ("gfx12-5-generic", wide, wide_fields, 112),
        ("gfx1310", wide, wide_fields, 104),
    ] {
        let directives = format!("next_free_vgpr 101, next_free_sgpr 1, {directives}");
        let object = AmdObject::parse(assemble("amdhsa", processor, &directives).into()).unwrap();
        assert_eq!(object.target_id(), processor.parse().ok());
        let kernel = &object.kernels().unwrap()[0];
        assert_eq!(kernel.resources.reserved_vgprs, Some(reserved_vgprs), "{processor}");
        let descriptor = object.kernel_descriptor_at(kernel.descriptor_address.unwrap()).unwrap();
        assert_eq!(fields.map(|(name, _)| (name, descriptor.field(name))), fields, "{processor}");
    }
}

#[test]
#[ignore = "needs clang 23"]
fn occupancy_follows_the_descriptor_where_the_metadata_is_stale() {
    for (directives, waves) in [
        ("next_free_vgpr 8, next_free_sgpr 8", 10),
        ("next_free_vgpr 100, next_free_sgpr 8", 2),
        ("next_free_vgpr 8, next_free_sgpr 90", 7),
        ("next_free_vgpr 8, next_free_sgpr 8, group_segment_fixed_size 20000", 3),
    ] {
        let object = AmdObject::parse(assemble("amdhsa", "gfx906", directives).into()).unwrap();
        let usage = object.kernels().unwrap()[0].resources.usage().unwrap();
        let processor = object.target_id().unwrap().processor();
        assert_eq!(processor.launch_occupancy(&usage).waves, waves, "{directives}");
    }
}

#[test]
#[ignore = "needs clang 23"]
fn a_pal_file_may_state_its_features_in_one_bit_each_or_in_two() {
    const E_FLAGS: usize = 48;
    // LLVM's flags for gfx1010, and those of AMD's own compiler.
    for (flags, target) in [(0x133u32, "gfx1010:xnack+"), (0x533, "gfx1010")] {
        let mut file = assemble("amdpal", "gfx1010", "");
        file[E_FLAGS..][..4].copy_from_slice(&flags.to_le_bytes());
        assert_eq!(AmdObject::parse(file.into()).unwrap().target_id(), target.parse().ok());
    }
}
