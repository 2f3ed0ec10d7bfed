//! The manual's edit, from start to end.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use testkit::RunExt;
use testkit::inputs::workspace;

use crate::sample;

#[test]
#[ignore = "needs clang"]
fn the_manuals_edit_prints_what_the_page_shows() {
    let folder = testkit::tempdir().unwrap();
    fs::create_dir(folder.path().join("samples")).unwrap();
    fs::copy(sample(), folder.path().join("samples/saxpy.hipfb")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_gpuobj")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());

    let page = fs::read_to_string(workspace().join("docs/editing.md")).unwrap();
    let blocks = page.split("```console\n$ ").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ")));
    assert!(steps.len() >= 5);
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(&folder).env("PATH", &path).env_remove("COLUMNS");
        let output = shell.env("AMD_COMGR_CACHE", "0").run();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_owned));
        assert_eq!(words(&printed), words(shown), "`{command}` printed\n{printed}");
        assert!(output.status.success(), "{command}");
    }
}
