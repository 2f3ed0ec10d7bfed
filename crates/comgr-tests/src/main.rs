//! `comgr-host LIBRARY SCENARIO [ARGUMENT...]` loads a comgr or hiprtc library, ours or AMD's, and plays
//! a client. The tests and the benchmark run it, so that each library has a process of its own.
//!
//! It shares no code or constant with the implementation.

#![expect(unsafe_code, reason = "calls a C library")]

#[macro_use]
mod library;

mod actions;
mod careless;
mod client;
mod concurrency;
mod hiprtc;
mod timing;
mod transcript;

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
        ["careless", folder] => careless::survive(folder),
        ["deaths", folder] => careless::count_deaths(folder),
        ["actions", samples] => actions::all(samples),
        ["build", folder] => actions::build(folder),
        ["concurrency", file] => concurrency::run(file),
        ["hiprtc", option, folder] => hiprtc::check(option, folder),
        ["time", "load"] => timing::print(loading),
        ["time", "hiprtc", job, size] => timing::print(hiprtc::time(job, size)),
        ["time", job, file, isa] => timing::print(timing::run(job, file, isa)),
        _ => panic!("no scenario {scenario:?}"),
    }
}
