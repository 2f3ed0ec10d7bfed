//! `comgr-host LIBRARY SCENARIO [ARGUMENT...]` loads a comgr, hiprtc or HIP library, ours or AMD's, and plays
//! a client. The tests and the benchmark run it, so that each library has a process of its own.
//!
//! It shares no code or constant with the implementation.

#![expect(unsafe_code, reason = "calls a C library")]

#[macro_use]
mod library;

mod actions;
mod burst;
mod careless;
mod client;
mod concurrency;
mod containers;
mod fork;
mod hiprtc;
mod runtime;
mod spirv;
mod timing;
mod transcript;
mod version3;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [library, scenario @ ..] = &arguments[..] else { panic!("no library was named") };
    let loading = testkit::bench::function(|| library::load(library));
    match *scenario {
        ["transcript", "bookkeeping", file] => transcript::bookkeeping(file),
        ["transcript", "isas"] => transcript::isas(),
        ["transcript", topic, ref files @ ..] => transcript::files(topic, files),
        ["instructions", isa, file] => transcript::instructions(isa, &client::read(file)),
        ["careless"] => careless::survive_bad_arguments(),
        ["careless", folder] => careless::survive(folder),
        ["deaths", folder] => careless::count_deaths(folder),
        ["actions", samples] => actions::all(samples),
        ["build", folder] => actions::build(folder),
        ["options", folder] => actions::options_of_real_clients(folder),
        ["hip"] => actions::print_hip_log(),
        ["burst"] => burst::print_results(),
        ["burst", "hang", pipe] => burst::hang(pipe),
        ["concurrency"] => concurrency::run(),
        ["fork", "readers"] => fork::beside_readers(),
        ["fork", "compile"] => fork::beside_a_compile(),
        ["bundle ids"] => containers::bundle_ids_match(),
        ["slices"] => containers::slices_may_pass_the_end(),
        ["packages"] => containers::packages_give_their_images(),
        ["settings"] => version3::settings_read_back(),
        ["isa names"] => version3::isa_names_follow_the_version(),
        ["isa metadata"] => version3::isa_metadata_is_current(),
        ["cache identifier"] => version3::print_cache_identifier(),
        ["spirv", "translated"] => spirv::through_the_translator(),
        ["spirv", "untranslated"] => spirv::without_a_translator(),
        ["runtime", ref fat_binaries @ ..] => runtime::start(fat_binaries),
        ["hiprtc", option, folder] => hiprtc::check(option, folder),
        ["time", "load"] => timing::print(loading),
        ["time", "burst", actions] => timing::print(burst::time(actions)),
        ["time", "hiprtc", job, size] => timing::print(hiprtc::time(job, size)),
        ["time", job, file, isa] => timing::print(timing::run(job, file, isa)),
        _ => panic!("no scenario {scenario:?}"),
    }
}
