//! Names in narrow tables, and the nearest ones to a mistyped name.

use std::collections::HashSet;

use gpuobj::text::{fit_kernels, width_of};
use testkit::{RunExt, inputs};

use crate::{SAXPY, gpuobj, parts};

#[test]
fn the_return_type_the_parameters_and_what_is_shared_go_first() {
    // void lib::detail::scale<lib::config<256>, float, 16u>(float*), and the same with double.
    let names = [
        "_ZN3lib6detail5scaleINS_6configILi256EEEfLj16EEEvPT0_",
        "_ZN3lib6detail5scaleINS_6configILi256EEEdLj16EEEvPT0_",
    ];
    for (width, second) in [
        (80, "void lib::detail::scale<lib::config<256>, double, 16u>(double*)"),
        (60, "lib::detail::scale<lib::config<256>, double, 16u>(double*)"),
        (50, "lib::detail::scale<lib::config<256>, double, 16u>"),
        (40, "scale<lib::config<256>, double, 16u>"),
        (32, "scale<config<256>, double, 16u>"),
        (20, "scale<…,double,…>"),
    ] {
        assert_eq!(fit_kernels(&names, width)[1], second);
    }
}

#[test]
fn overloads_scopes_and_long_plain_names_stay_apart() {
    let long = ["MT128x128x32", "MT256x128x32"]
        .map(|tile| format!("Cijk_Ailk_Bljk_HHS_BH_Bias_{tile}_MI16x16_SN_1LDSB0"));
    let names =
        ["_Z4fillPf", "_Z4fillPd", "_ZN5first6kernelEv", "_ZN6second6kernelEv", &long[0], &long[1]];
    let labels = fit_kernels(&names, 20);
    for (label, part) in labels.iter().zip(["float", "double", "first", "second", "MT128", "MT256"])
    {
        assert!(label.contains(part) && width_of(label) <= 20, "{labels:?}");
    }
}

#[test]
fn instances_that_differ_in_many_arguments_stay_apart_at_any_width() {
    let types = ["f", "d", "i", "l"];
    let pairs = types.iter().flat_map(|a| types.map(|b| format!("{a}{b}")));
    let lists = pairs.clone().flat_map(|a| pairs.clone().map(move |b| format!("{a}{b}")));
    let names = Vec::from_iter(lists.map(|list| format!("_Z19general_main_kernelI{list}Evv")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    for width in 8..50 {
        let labels = fit_kernels(&names, width);
        assert!(labels.iter().all(|label| width_of(label) <= width), "{labels:?}");
        assert_eq!(HashSet::<_>::from_iter(&labels).len(), names.len(), "{labels:?}");
    }
}

fn assert_distinct_at_80_columns(arguments: &str, count: usize) {
    let table = gpuobj(arguments).env("COLUMNS", "80").text();
    let mut lines = table.lines().take_while(|line| !line.is_empty());
    let heading = lines.next().unwrap();
    let names_start = heading.find("KERNEL").unwrap();
    let file_end = heading.find("TARGET").unwrap_or(0);
    assert!(!table.contains(" #"), "some rows could only be numbered: {table}");
    let labels = lines.inspect(|line| assert!(width_of(line) <= 80, "{line}")).map(|line| {
        let file = String::from_iter(line.chars().take(file_end));
        (file, String::from_iter(line.chars().skip(names_start)))
    });
    assert_eq!(labels.collect::<HashSet<_>>().len(), count, "{table}");
}

#[test]
fn rows_that_differ_only_in_their_folder_stay_apart() {
    assert_distinct_at_80_columns("kernels tests/samples/triton", 9);
}

#[test]
#[ignore = "needs librocrand"]
fn a_real_librarys_rows_stay_apart() {
    assert_distinct_at_80_columns(
        &format!("kernels {} -t gfx1030", inputs::rocrand().display()),
        80,
    );
}

#[test]
#[ignore = "needs librocsparse"]
fn thousands_of_instances_stay_apart_by_their_arguments() {
    let library = inputs::rocsparse();
    let kernels = gpuobj::open(&library).unwrap().target("gfx1030").kernels().unwrap();
    let names = HashSet::<&str>::from_iter(kernels.iter().map(|kernel| &*kernel.name));
    let labels = fit_kernels(&Vec::from_iter(names), 44);
    let numbered = labels.iter().filter(|label| label.contains(" #")).count();
    assert!(numbered * 20 < labels.len(), "{numbered} of {} could only be numbered", labels.len());
}

#[test]
fn a_mistyped_kernel_gets_the_nearest_name_first() {
    for (typed, nearest) in
        [("tranpose", "transpose"), ("SAXPY", "saxpy"), ("redcue<float>", "reduce")]
    {
        let (status, _, errors) = parts(gpuobj("kernels -k").args([typed, SAXPY]).run());
        assert_eq!((status, errors.lines().nth(1).map(str::trim)), (Some(2), Some(nearest)));
    }
}
