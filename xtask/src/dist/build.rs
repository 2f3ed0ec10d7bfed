//! Running Cargo, and finding what it built.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Deserializer, Value};

use super::{run, workspace};

/// The files that a build made or found fresh.
pub struct Build(Vec<PathBuf>);

impl Build {
    pub fn run(profile: &str) -> Result<Self> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        // The whole workspace: a choice of packages would get other features than the tests' build,
        // and so compile the dependencies a second time.
        cargo.args(["build", "--workspace", "--profile", profile]);
        cargo.arg("--message-format=json-render-diagnostics").current_dir(workspace());
        let mut files = Vec::new();
        for message in Deserializer::from_slice(&run(&mut cargo)?).into_iter::<Value>() {
            let message = message?;
            let names = message["filenames"].as_array().into_iter().flatten();
            files.extend(names.filter_map(Value::as_str).map(PathBuf::from));
        }
        Ok(Self(files))
    }

    pub fn artifact(&self, file_name: &str) -> Result<&Path> {
        let path = self.0.iter().find(|path| path.ends_with(file_name));
        path.map(PathBuf::as_path).with_context(|| format!("Cargo built no {file_name}"))
    }

    /// `target/`, wherever Cargo was told to put it.
    pub fn target_folder(&self) -> Result<&Path> {
        self.artifact("gpuobj")?.ancestors().nth(2).context("the command is in no target folder")
    }
}
