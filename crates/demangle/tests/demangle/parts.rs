//! The parts of names. Each is a piece of what `llvm-cxxfilt` prints.

use std::sync::Arc;

use gpuobj_demangle::{Cache, base_name, demangle, kernel_name, parts};

use crate::known_names;

#[test]
fn a_method_of_a_template_has_every_part() {
    let parts = parts("_ZN3lib3BoxIiE4fillIfLj16EEEvPT_i.kd").unwrap();
    assert_eq!(parts.text, "void lib::Box<int>::fill<float, 16u>(float*, int) (.kd)");
    assert_eq!(parts.return_type.unwrap(), "void");
    assert_eq!(parts.template, "lib::Box::fill");
    assert_eq!(parts.scope, "lib::Box<int>");
    assert_eq!(parts.name, "fill");
    assert_eq!(parts.template_arguments, ["float", "16u"]);
    assert_eq!(parts.parameters.unwrap(), ["float*", "int"]);
}

#[test]
fn each_item_of_a_pack_is_one_argument_or_parameter() {
    let pack = parts("_Z1bIJi1PIicEEEviDpRKT_").unwrap();
    assert_eq!(pack.template_arguments, ["int", "P<int, char>"]);
    assert_eq!(pack.parameters.unwrap(), ["int", "int const&", "P<int, char> const&"]);

    let empty = parts("_Z1bIJEEviDpRKT_").unwrap();
    assert!(empty.template_arguments.is_empty());
    assert_eq!(empty.parameters.unwrap(), ["int"]);
}

#[test]
fn a_variable_has_no_parameters_and_a_function_may_have_none() {
    assert_eq!(parts("_ZN1a1xE").unwrap().parameters, None);
    let function = parts("_Z1fv").unwrap();
    assert_eq!(function.parameters, Some(Vec::new()));
    assert_eq!(function.return_type, None);
    assert_eq!(function.scope, "");
}

#[test]
fn a_sycl_kernel_is_named_by_its_type() {
    let kernel = "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E6KernelIfE";
    let scope = "main::'lambda'(sycl::_V1::handler&)::operator()(sycl::_V1::handler&) const";
    assert_eq!(demangle(kernel), format!("typeinfo name for {scope}::Kernel<float>"));
    assert_eq!(kernel_name(kernel), format!("{scope}::Kernel<float>"));

    let parts = parts(kernel).unwrap();
    assert_eq!(parts.template, "main::'lambda'::operator()::Kernel");
    assert_eq!(parts.scope, scope);
    assert_eq!(parts.name, "Kernel");
    assert_eq!(parts.template_arguments, ["float"]);
}

#[test]
fn base_names_have_no_template_arguments_at_any_level() {
    for (mangled, base) in [
        ("_ZN2ns3BoxIJifEE4fillILi3EEEvPf", "ns::Box::fill"),
        ("_ZN12_GLOBAL__N_11lEv.kd", "(anonymous namespace)::l"),
        ("_ZNK1SlsIiEEbT_", "S::operator<<"),
        ("_ZNK1SltES_", "S::operator<"),
        ("_ZN1aIjEC2IiEET_f", "a::a"),
        ("_ZZ1fIiEvT_E1x", "f::x"),
        ("saxpy", "saxpy"),
    ] {
        assert_eq!(base_name(mangled), base);
    }
}

/// Asserts that a name's parts, put together again, are in its text.
pub fn assert_parts_agree(mangled: &str, text: &str) {
    let Some(parts) = parts(mangled) else { return assert_eq!(mangled, text) };
    let mut name = parts.scope;
    if !name.is_empty() {
        name += "::";
    }
    name += &parts.name;
    if !parts.template_arguments.is_empty() {
        name += &format!("<{}>", parts.template_arguments.join(", "));
    }
    assert!(text.contains(&name), "{mangled}: {name} is not in {text}");
    if let Some(parameters) = parts.parameters {
        assert!(text.contains(&format!("({})", parameters.join(", "))), "{mangled}");
    }
}

#[test]
fn the_parts_add_up_to_the_name() {
    known_names().for_each(|(mangled, text)| assert_parts_agree(mangled, text));
}

#[test]
fn the_cache_keeps_texts_until_it_is_full() {
    let cache = Cache::default();
    let first = cache.get("_Z1fi");
    assert_eq!(&*first, "f(int)");
    assert!(Arc::ptr_eq(&first, &cache.get("_Z1fi")));

    for number in 0..20 {
        cache.get(&format!("{number}{}", "x".repeat(1 << 20)));
    }
    let again = cache.get("_Z1fi");
    assert!(again == first && !Arc::ptr_eq(&again, &first));
}
