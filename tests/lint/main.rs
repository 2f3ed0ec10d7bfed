//! `lint` and its rules.

mod allocation;
mod command;
mod hazards;
mod libraries;
mod mutation;
mod waits;

use std::path::{Path, PathBuf};

use gpuobj::lint::{Coverage, Row};
use testkit::{RunExt, llvm};

/// Assembly of many kernels and functions for one target, which is linted at once.
struct Module {
    target: &'static str,
    text: String,
}

impl Module {
    fn new(target: &'static str) -> Self {
        Self { target, text: String::new() }
    }

    /// Adds a device function. `; ` separates its lines.
    fn function(&mut self, name: &str, body: &str) -> &mut Self {
        let body = body.replace("; ", "\n");
        self.text += &format!(
            ".text\n.protected {name}\n.globl {name}\n.p2align 8\n.type {name},@function\n\
             {name}:\n{body}\n.size {name}, .-{name}\n"
        );
        self
    }

    /// Adds a kernel that ends after `body`, and has all the registers that a test needs.
    fn kernel(&mut self, name: &str, body: &str) -> &mut Self {
        let is_unified =
            ["gfx90a", "gfx942", "gfx950"].iter().any(|it| self.target.starts_with(it));
        let offset = if is_unified { "; .amdhsa_accum_offset 128" } else { "" };
        self.kernel_with(
            name,
            body,
            &format!(".amdhsa_next_free_vgpr 256; .amdhsa_next_free_sgpr 64{offset}"),
        )
    }

    fn kernel_with(&mut self, name: &str, body: &str, directives: &str) -> &mut Self {
        self.function(name, &format!("{body}; s_endpgm"));
        let directives = directives.replace("; ", "\n");
        self.text += &format!(
            ".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{directives}\n.end_amdhsa_kernel\n"
        );
        self
    }

    fn link(&self, dir: &Path) -> PathBuf {
        let (processor, xnack) = self.target.split_once(':').unwrap_or((self.target, ""));
        let object = dir.join("module.o");
        let mut assembler = llvm("llvm-mc");
        assembler
            .args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"])
            .arg(format!("-mcpu={processor}"));
        assembler.args((xnack == "xnack-").then_some("-mattr=-xnack"));
        assembler.arg("-o").arg(&object).text_with(&self.text);
        let linked = dir.join("module.hsaco");
        llvm("ld.lld").arg("-shared").arg(object).arg("-o").arg(&linked).text();
        linked
    }

    /// The findings about instructions.
    fn lint(&self) -> (Vec<Row>, Coverage) {
        let dir = testkit::tempdir().unwrap();
        let input = gpuobj::open(self.link(dir.path())).unwrap();
        let (mut rows, coverage) = input.lint_allowing(&[]).unwrap();
        rows.retain(|row| row.address.is_some());
        (rows, coverage)
    }

    /// Adds a kernel for each case. It must have one finding whose message has the given text, or else none.
    #[track_caller]
    fn expect(&mut self, cases: &[(&str, Option<&str>)]) {
        for (index, (body, _)) in cases.iter().enumerate() {
            self.kernel(&format!("case{index}"), body);
        }
        let (rows, _) = self.lint();
        for (index, (body, wanted)) in cases.iter().enumerate() {
            let messages = messages(&rows, &format!("case{index}"));
            let is_right = match (wanted, &messages[..]) {
                (None, []) => true,
                (Some(wanted), [message]) => message.contains(wanted),
                _ => false,
            };
            assert!(is_right, "{} {body}\nwanted {wanted:?}, found {messages:#?}", self.target);
        }
    }
}

fn messages<'a>(rows: &'a [Row], kernel: &str) -> Vec<&'a str> {
    rows.iter()
        .filter(|row| row.kernel.as_deref() == Some(kernel))
        .map(|row| &*row.message)
        .collect()
}
