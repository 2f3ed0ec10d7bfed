//! Runs gpuobj beside its peers and prints the ratios. `scripts/bench` installs the peers first.

mod analyze;
mod comgr;
mod compile;
mod debug;
mod decode;
mod demangle;
mod diff;
mod disasm;
mod edit;
mod fault;
mod inspect;
mod intel;
mod lint;
mod packages;
mod python;
mod symbolize;

const GROUPS: &[(&str, fn())] = &[
    ("inspect", inspect::run),
    ("packages", packages::run),
    ("decode", decode::run),
    ("disasm", disasm::run),
    ("edit", edit::run),
    ("analyze", analyze::run),
    ("lint", lint::run),
    ("symbolize", symbolize::run),
    ("demangle", demangle::run),
    ("diff", diff::run),
    ("compile", compile::run),
    ("comgr", comgr::run),
    ("debug", debug::run),
    ("fault", fault::run),
    ("intel", intel::run),
    ("python", python::run),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let names: Vec<&str> = GROUPS.iter().map(|&(name, _)| name).collect();
    for name in &chosen {
        assert!(names.contains(&name.as_str()), "no group {name:?}: there are {names:?}");
    }
    for (name, run) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|c| c == name) {
            println!("\n== {name}");
            run();
        }
    }
}
