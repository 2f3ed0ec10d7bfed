use gpuobj_target::{Coverage, Mismatch, Offer, Processor, TargetId};
use testkit::{Release, RunExt};

fn runs(code: &str, gpu: &str, generic_version: Option<u8>) -> Result<(), Mismatch> {
    code.parse::<TargetId>().unwrap().runs_on(gpu.parse().unwrap(), generic_version)
}

#[test]
fn a_feature_that_the_code_states_must_be_the_gpus() {
    for (code, gpu, verdict) in [
        ("gfx90a", "gfx90a:sramecc+:xnack+", Ok(())),
        ("gfx90a:xnack+", "gfx90a:sramecc-:xnack+", Ok(())),
        ("gfx90a:xnack+", "gfx90a", Ok(())),
        ("gfx906:xnack-", "gfx906:xnack+", Err(Mismatch::Xnack)),
        ("gfx906:sramecc+", "gfx906:sramecc-:xnack+", Err(Mismatch::Sramecc)),
        ("gfx1030", "gfx1031", Err(Mismatch::Processor)),
        ("gfx9-generic", "gfx906:sramecc+:xnack-", Ok(())),
        ("gfx9-generic:xnack+", "gfx906:sramecc+:xnack-", Err(Mismatch::Xnack)),
        ("gfx1100", "gfx11-generic", Err(Mismatch::Processor)),
    ] {
        assert_eq!(runs(code, gpu, Some(1)), verdict, "{code} on {gpu}");
    }
}

/// The table "AMDGPU Generic Processors" of `AMDGPUUsage.rst`.
#[test]
fn generic_code_runs_on_its_family_alone() {
    let families = [
        ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
        ("gfx9-4-generic", "gfx942 gfx950"),
        ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
        ("gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
        (
            "gfx11-generic",
            "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154",
        ),
        ("gfx11-7-generic", "gfx1170 gfx1171 gfx1172"),
        ("gfx12-generic", "gfx1200 gfx1201"),
        ("gfx12-5-generic", "gfx1250 gfx1251"),
        ("gfx13-generic", "gfx1310"),
    ];
    assert_eq!(Processor::all().filter(|p| p.is_generic()).count(), families.len());
    for (generic, members) in families {
        let gpus = Processor::all().filter(|p| !p.is_generic()).map(Processor::name);
        let covered: Vec<&str> = gpus.filter(|gpu| runs(generic, gpu, Some(1)).is_ok()).collect();
        assert_eq!(covered.join(" "), members);
        assert!(generic.parse::<Processor>().unwrap().members().map(Processor::name).eq(covered));
    }
}

/// With a family's triple, such as `amdgpu11.7`, clang takes only the processors of that family.
#[test]
#[ignore = "needs clang 23"]
fn a_family_is_what_clang_accepts_for_its_triple() {
    for generic in Processor::all().filter(|p| p.is_generic()) {
        let version = generic.name().replace("gfx", "").replace("-generic", "").replace('-', ".");
        let triple = format!("amdgpu{version}-amd-amdhsa");
        assert_eq!(triple.parse(), Ok(TargetId::new(generic)));

        let mut clang = Release::Llvm23.clang();
        clang.args(["-cc1", "-triple", &triple, "-target-cpu", "none", "-fsyntax-only"]);
        let refusal = String::from_utf8(clang.run().stderr).unwrap();
        let (_, list) = refusal.split_once("values are: ").unwrap();
        let theirs: Vec<&str> = list.trim().split(", ").collect();
        let ours: Vec<&str> = generic.members().chain([generic]).map(Processor::name).collect();
        assert_eq!(ours, theirs);
    }
}

#[test]
fn generic_code_must_be_as_new_as_the_gpus_membership() {
    let too_old = runs("gfx11-generic", "gfx1151", Some(0));
    assert!(matches!(too_old, Err(Mismatch::GenericVersion { needed: 1, .. })));
    assert_eq!(runs("gfx11-generic", "gfx1151", Some(2)), Ok(()));
    assert_eq!(runs("gfx11-generic", "gfx1151", None), Ok(()));
}

/// The GPU as it was judged, then each gap.
fn coverage(bundles: &[&str], gpu: &str) -> String {
    let offers = |bundle: &&str| {
        bundle.split(' ').map(|target| Offer::new(target.parse().unwrap(), Some(1))).collect()
    };
    let coverage =
        Coverage::new(&bundles.iter().map(offers).collect::<Vec<_>>(), gpu.parse().unwrap());
    coverage.gaps.iter().fold(coverage.gpu.to_string(), |text, gap| {
        format!("{text}, {} {:?} {}", gap.bundle, gap.mismatch, gap.nearest)
    })
}

#[test]
fn each_bundle_is_judged_and_names_its_nearest_target() {
    let library = ["gfx906:xnack- gfx908 gfx1010 gfx1030 gfx1100", "gfx906 gfx1031"];
    assert_eq!(coverage(&library, "gfx1031"), "gfx1031, 0 Processor gfx1030");
    assert_eq!(coverage(&library, "gfx906:xnack+"), "gfx906:xnack+, 0 Xnack gfx906:xnack-");
    assert_eq!(coverage(&library, "gfx1201"), "gfx1201, 0 Processor gfx1100, 1 Processor gfx1031");
    assert_eq!(coverage(&["gfx942 gfx1100"], "gfx1031"), "gfx1031, 0 Processor gfx1100");
}

#[test]
fn an_unstated_feature_gets_one_setting_for_the_whole_library() {
    assert_eq!(coverage(&["gfx90a:xnack- gfx90a:xnack+"], "gfx90a"), "gfx90a");
    assert_eq!(coverage(&["gfx90a", "gfx90a:xnack+"], "gfx90a"), "gfx90a:xnack+");
    assert_eq!(
        coverage(&["gfx90a:xnack-", "gfx90a:xnack+"], "gfx90a"),
        "gfx90a:xnack-, 1 Xnack gfx90a:xnack+"
    );
}
