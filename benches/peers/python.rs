//! Listing kernels from Python beside `kernels --json`, whole process.

use std::process::Command;

use testkit::{RunExt, bench, inputs, tempdir};

const JOBS: [(&str, &str); 2] = [
    ("kernels()", "assert len(kernels) == 88_137"),
    ("kernels(), and two fields of each", "[(k.demangled, k.occupancy) for k in kernels]"),
];

pub fn run() {
    let dir = tempdir().unwrap();
    let tools = inputs::path("python-package-tools/bin/python");
    let python = dir.path().join("bin/python");
    Command::new(&tools).args(["-m", "venv", "--without-pip"]).arg(dir.path()).text();
    let mut pip = Command::new(&tools);
    pip.args(["-m", "pip", "--python"]).arg(&python).arg("install").arg(inputs::workspace()).text();

    let library = inputs::rocsparse();
    for (job, code) in JOBS {
        let program =
            format!("import gpuobj, sys; kernels = gpuobj.open(sys.argv[1]).kernels(); {code}");
        let mut sides = [Command::new(&python), Command::new(dir.path().join("bin/gpuobj"))];
        sides[0].args(["-I", "-c", &program]).arg(&library);
        sides[1].args(["kernels", "--json"]).arg(&library);
        let [ours, command] = bench::best_in_turns(7, |side| bench::process(&mut sides[side]));
        bench::compare(&format!("Python's {job} of librocsparse"), ours, "kernels --json", command);
    }
}
