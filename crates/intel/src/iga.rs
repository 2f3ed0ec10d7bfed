//! Disassembly by Intel's `iga64`.

use std::io::{self, Write};
use std::ops::Range;
use std::process::{Command, Stdio};

use gpuobj_object::intel::iga_name;
use gpuobj_object::{CodeObject, Error, ErrorKind, Result};

const PROGRAM: &str = "iga64";

/// An instruction, as `iga64` prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// Its address in the code object.
    pub address: u64,
    /// Its size in bytes: 16, or 8 if it is compacted.
    pub size: u64,
    /// The name that branches use for it, if a block starts here.
    pub label: Option<String>,
    /// Its text. That of undecodable bytes is `illegal`, with the reason in a comment.
    pub text: String,
}

/// Disassembles a range of an Intel code object, such as a kernel's `code`, with the `iga64` on the
/// search path.
pub fn disassemble(object: &dyn CodeObject, addresses: Range<u64>) -> Result<Vec<Instruction>> {
    let target = object.target_name();
    let platform = iga_name(object.elf())?.ok_or_else(|| {
        let cause = match target {
            "" => format!("the file doesn't name its GPU, which {PROGRAM} needs: use the zebin"),
            _ => format!("{target} is a GPU whose name in {PROGRAM} is not known"),
        };
        Error::new(ErrorKind::Unsupported, cause)
    })?;
    let code = object.bytes_at(addresses.clone())?;
    if code.is_empty() {
        return Ok(Vec::new());
    }
    // iga64 reads no pipe.
    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(code)?;
    let input = input.into_temp_path();
    let output = Command::new(PROGRAM)
        .args(["-d", &format!("-p={platform}"), "-Xprint-pc", "--color=never", "--output-on-fail"])
        .arg(&input)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!(
                "disassembling Intel GPU code needs Intel's {PROGRAM}, which is not on PATH; Debian \
                 and Ubuntu have it in the package libigc-tools"
            ),
            _ => format!("cannot run {PROGRAM}: {error}"),
        })
        .map_err(|cause| Error::new(ErrorKind::Io, cause))?;
    let instructions = read_listing(&String::from_utf8_lossy(&output.stdout), addresses);
    // Status 1 with a listing means only that some bytes are no instruction.
    if instructions.is_empty() || output.status.code().is_none() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.lines().next().unwrap_or_default();
        let cause = if complaint.contains("invalid platform option") {
            format!(
                "the {PROGRAM} on PATH is too old for {target}: it has no platform {platform}; \
                 install a newer one, from Intel's graphics compiler (IGC)"
            )
        } else {
            format!("{PROGRAM} failed on {target} code ({}): {complaint}", output.status)
        };
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    Ok(instructions)
}

/// Reads lines such as `L848:` and `/* [0350]  */ (W)     mov (8|M0) ...`.
fn read_listing(listing: &str, addresses: Range<u64>) -> Vec<Instruction> {
    let mut instructions: Vec<Instruction> = Vec::new();
    let mut label = None;
    for line in listing.lines().map(str::trim_end) {
        let located = line.strip_prefix("/* [").and_then(|rest| {
            let (offset, rest) = rest.split_once(']')?;
            let address = addresses.start.checked_add(u64::from_str_radix(offset, 16).ok()?)?;
            Some((address, rest.split_once("*/ ")?.1))
        });
        match (located, line.strip_suffix(':'), instructions.last_mut()) {
            (Some((address, text)), _, previous) => {
                if let Some(previous) = previous {
                    previous.size = address.saturating_sub(previous.address);
                }
                let size = addresses.end.saturating_sub(address);
                instructions.push(Instruction {
                    address,
                    size,
                    label: label.take(),
                    text: text.to_owned(),
                });
            }
            (None, Some(name), _) => label = Some(name.to_owned()),
            (None, None, Some(previous)) if !line.is_empty() => {
                previous.text = format!("{} {}", previous.text, line.trim_start());
            }
            _ => {}
        }
    }
    instructions
}
