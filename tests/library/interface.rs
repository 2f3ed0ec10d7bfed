//! The library as a program uses it.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use gpuobj::object::write_bundle;
use gpuobj::{Error, ErrorKind, Opener, Sink};
use serde_json::{Value, to_value};

use crate::{SAXPY, assert_has, gpuobj, rows, saxpy_object};

#[derive(Default)]
struct Record {
    messages: Mutex<Vec<String>>,
    stops: bool,
}

impl Sink for Record {
    fn damage(&self, error: Error) {
        self.messages.lock().unwrap().push(error.to_string());
    }

    fn warning(&self, message: &str) {
        self.messages.lock().unwrap().push(message.to_owned());
    }

    fn progress(&self, _: f64) -> ControlFlow<()> {
        if self.stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn bundle_with(first: &[u8]) -> Vec<u8> {
    let entries = [
        ("hipv4-amdgcn-amd-amdhsa--gfx90a", first),
        ("hipv4-amdgcn-amd-amdhsa--gfx942", &saxpy_object("gfx942")),
    ];
    write_bundle(&entries, 4096)
}

#[test]
fn rows_serialize_to_what_the_command_prints() {
    let input = gpuobj::open(SAXPY).unwrap().target("gfx90a");
    let saxpy = input.clone().kernel("saxpy");
    let comparison = gpuobj::diff::Comparison::new(&input, &input).unwrap();
    for (command, ours) in [
        ("list", to_value(input.objects().unwrap())),
        ("kernels", to_value(input.kernels().unwrap())),
        ("symbols", to_value(input.symbols().unwrap())),
        ("metadata", to_value(input.metadata(Default::default()).unwrap())),
        ("size", to_value(input.size().unwrap().rows())),
        ("cfg -k saxpy", to_value(gpuobj::cfg::rows(&saxpy.graph().unwrap()))),
        (&format!("diff {SAXPY}"), to_value(comparison.rows().unwrap())),
    ] {
        let printed = rows(&mut gpuobj(&format!("{command} {SAXPY} -t gfx90a")));
        assert!(!printed.is_empty());
        assert_eq!(ours.unwrap(), Value::from(printed), "{command}");
    }
}

#[test]
fn damage_fails_the_question_unless_a_sink_hears_of_it() {
    let bytes = bundle_with(&saxpy_object("gfx90a")[..3000]);
    let strict = Opener::new().open_bytes("memory", bytes.clone());
    for _ in 0..2 {
        let error = strict.kernels().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
        assert_has(&error.to_string(), "memory: ");
    }
    assert_eq!(strict.target("gfx942").kernels().unwrap().len(), 4);

    let record = Arc::new(Record::default());
    let kernels = Opener::new().sink(record.clone()).open_bytes("memory", bytes).kernels().unwrap();
    assert_eq!(kernels.len(), 4);
    let messages = record.messages.lock().unwrap();
    assert!(matches!(&messages[..], [message] if message.contains("gfx90a")), "{messages:?}");
}

#[test]
fn without_a_sink_warnings_are_kept() {
    let input = Opener::new().open_bytes("memory", bundle_with(b"BC\xc0\xde"));
    assert_eq!(input.kernels().unwrap().len(), 4);
    assert_has(&input.take_warnings().concat(), "holds bitcode");
    assert!(input.take_warnings().is_empty());
}

#[test]
fn a_sink_can_stop_a_question() {
    let opener = Opener::new().sink(Arc::new(Record { stops: true, ..Record::default() }));
    assert_eq!(opener.open(SAXPY).unwrap().kernels().unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    let input = gpuobj::open(SAXPY).unwrap();
    for narrowed in
        [input.clone().target("gfx900"), input.clone().target(","), input.kernel("sxapy")]
    {
        assert_eq!(narrowed.kernels().unwrap_err().kind(), ErrorKind::NoMatch);
    }
}

#[test]
fn a_target_is_chosen_as_the_command_chooses_it() {
    let object = saxpy_object("gfx90a");
    let bundle = write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", &object)], 4096);
    assert_eq!(Opener::new().open_bytes("-", bundle).target("GFX90A").kernels().unwrap().len(), 4);
    let zebin = gpuobj::open("tests/samples/intel/call.zebin").unwrap().target("skl");
    assert_eq!(zebin.objects().unwrap()[0].target.as_deref(), Some("skl"));
}

#[test]
#[cfg(unix)]
#[expect(unsafe_code)]
fn a_forked_child_gets_answers_after_its_parent_did() {
    let ask = || {
        let input = gpuobj::open(SAXPY).ok()?;
        let mut listing = Vec::new();
        input.write_listing(&Default::default(), &mut listing).ok()?;
        Some((input.kernels().ok()?, listing))
    };
    let expected = ask().unwrap();
    let mut status = -1;
    // SAFETY: the child leaves by `_exit` or by the alarm, and never returns to the test harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(std::panic::catch_unwind(ask).ok().flatten() != Some(expected)));
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
