//! Many small compiles in a row, as tinygrad sends them.

use std::io::{Error, stdin};

use testkit::bench::{self, Cost};

use crate::client::*;

fn kernel(number: usize) -> File {
    let text = format!(
        r#"extern "C" __attribute__((device)) unsigned long __ockl_get_local_id(unsigned);
        extern "C" __attribute__((global)) void k(float *p) {{ p[__ockl_get_local_id(0)] *= {number}; }}"#
    );
    File::new(kind::SOURCE, "k", text)
}

fn run(language: Numbers, options: &[&str], action: Numbers, inputs: &[File]) -> Vec<File> {
    let outcome = Job::new("gfx90a", language, options).run(action, inputs);
    assert_eq!(outcome.status, 0, "{}", outcome.log);
    outcome.files
}

fn in_two_actions(number: usize) -> Vec<File> {
    let object = run(HIP, &["-O3", "-nogpuinc"], TO_RELOCATABLE, &[kernel(number)]);
    run(HIP, &[], LINK_EXECUTABLE, &object)
}

fn in_tinygrads_three_actions(number: usize) -> Vec<File> {
    let options = ["-O3", "-nogpuinc", "-std=c++14", "-Xclang", "-disable-llvm-passes"];
    let bitcode = run(HIP, &options, TO_BC_WITH_LIBRARIES, &[kernel(number)]);
    let object = run(HIP, &["-O3", "-mllvm", "-amdgpu-internalize-symbols"], CODEGEN, &bitcode);
    run(HIP, &[], LINK_EXECUTABLE, &object)
}

/// The cost of 100 new kernels, from the first call on.
pub fn time(actions: &str) -> Cost {
    let compile = if actions == "two" { in_two_actions } else { in_tinygrads_three_actions };
    bench::function(|| (0..100).map(compile).for_each(drop))
}

/// Enough quick jobs for the library to keep clang and lld loaded.
fn warm_up() {
    let source = [File::new(kind::SOURCE, "a.s", "s_endpgm")];
    for _ in 0..4 {
        run(NO_LANGUAGE, &[], LINK_EXECUTABLE, &run(NO_LANGUAGE, &[], ASSEMBLE, &source));
    }
}

/// Prints all that some jobs give at the end of a burst, and then waits for the end of its input.
pub fn print_results() {
    warm_up();
    let on_two_threads = std::thread::scope(|scope| {
        let other = scope.spawn(|| in_tinygrads_three_actions(3));
        [in_two_actions(3), other.join().unwrap()]
    });
    println!("{on_two_threads:?}");
    let odd_option = "-DTEXT=\"a \\\" 'b' \\\\ \u{e9}\t#\"";
    for (text, option) in [
        ("constant char text[] = TEXT;", odd_option),
        ("#warning careful\nkernel void k() {}", "-g"),
        ("mistake", "-O3"),
        ("", "--version"),
        ("", "-DLINE=a\nb"),
        ("void absent(void); kernel void k() { absent(); }", "-O1"),
    ] {
        let job = Job::new("gfx90a", OPENCL_2_0, &[option]);
        println!("{:?}", job.run(TO_EXECUTABLE, &[File::new(kind::SOURCE, "my k.cl", text)]));
    }
    let crash = File::new(kind::SOURCE, "k", "#pragma clang __debug crash");
    Job::new("gfx90a", OPENCL_2_0, &[]).run(TO_BC, &[crash]).assert_failed(ERROR, "crashed");

    // SAFETY: a null status is allowed.
    let waited = unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) };
    let error = Error::last_os_error().raw_os_error();
    assert_eq!((waited, error), (-1, Some(libc::ECHILD)), "the host was left with a child");
    crate::fork::in_child(warm_up);
    println!("done");
    stdin().lines().for_each(drop);
    warm_up();
}

/// Ends a burst with a compile that includes a named pipe, and so lasts until that is closed.
pub fn hang(pipe: &str) {
    warm_up();
    let source = File::new(kind::SOURCE, "k", format!("#include \"{pipe}\""));
    Job::new("gfx90a", OPENCL_2_0, &[]).run(TO_BC, &[source]).assert_failed(ERROR, "crashed");
}
