//! Copies of kernels for smaller workgroups, which may use more registers for each work-item.
//!
//! This edits IR text as LLVM prints it: a function's head, each instruction and each group of
//! attributes has a line of its own, and a quote inside a string is always escaped.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

/// The attribute with a kernel's least and most work-items, up to its value.
const BOUNDS: &str = "\"amdgpu-flat-work-group-size\"=\"";
const DEFAULT_BOUNDS: (usize, usize) = (1, 1024);

/// Adds `NAME.bsSIZE` for each kernel and each size within its bounds, other than the upper one.
pub(super) fn add_copies(module: &str, sizes: &[usize]) -> String {
    let sizes: BTreeSet<usize> = sizes.iter().copied().collect();
    let groups: HashMap<usize, &str> = module.lines().filter_map(attribute_group).collect();
    let mut next_group = groups.keys().max().map_or(0, |last| last + 1);
    let mut out = module.to_owned();
    let mut lines = module.lines();
    while let Some(line) = lines.next() {
        let Some(head) = KernelHead::parse(line) else { continue };
        let body: String =
            lines.by_ref().take_while(|&line| line != "}").filter_map(without_debug_info).collect();
        let attributes = head.group.and_then(|group| groups.get(&group)).unwrap_or(&"");
        let ((least, most), others) = take_bounds(attributes);
        for size in sizes.iter().filter(|size| (least..most).contains(size)) {
            let head = head.of_copy(*size, next_group);
            _ = writeln!(out, "\n{head}\n{body}}}");
            _ = writeln!(out, "attributes #{next_group} = {{ {others} {BOUNDS}{least},{size}\" }}");
            next_group += 1;
        }
    }
    out
}

/// The number and contents of `attributes #1 = { nounwind }`.
fn attribute_group(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.strip_prefix("attributes #")?.split_once(" = {")?;
    Some((number.parse().ok()?, rest.strip_suffix('}')?))
}

/// A kernel's bounds, and its other attributes.
fn take_bounds(attributes: &str) -> ((usize, usize), String) {
    let stated = attributes.split_once(BOUNDS).and_then(|(before, rest)| {
        let (value, after) = rest.split_once('"')?;
        let (least, most) = value.split_once(',')?;
        let bounds = (least.trim().parse().ok()?, most.trim().parse().ok()?);
        Some((bounds, format!("{before}{after}")))
    });
    stated.unwrap_or((DEFAULT_BOUNDS, attributes.into()))
}

/// A line of a function's body, unless it is only debug information. That belongs to one function, so
/// a copy has none.
fn without_debug_info(line: &str) -> Option<String> {
    if line.trim_start().starts_with("#dbg_") || line.contains("call void @llvm.dbg.") {
        return None;
    }
    Some(match line.rsplit_once(", !dbg !") {
        Some((before, rest)) => {
            format!("{before}{}\n", rest.trim_start_matches(|c: char| c.is_ascii_digit()))
        }
        None => format!("{line}\n"),
    })
}

/// The line that starts a kernel's definition.
struct KernelHead<'a> {
    /// Up to the `@`.
    start: &'a str,
    /// Without quotes, but with its escapes.
    name: &'a str,
    /// With their parentheses.
    parameters: &'a str,
    /// The words after the parameters, up to the brace.
    rest: Vec<&'a str>,
    group: Option<usize>,
}

impl<'a> KernelHead<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (start, rest) = line.strip_suffix('{')?.split_once('@')?;
        let is_kernel = start.contains(" amdgpu_kernel ") || start.contains(" spir_kernel ");
        if !start.starts_with("define ") || !is_kernel {
            return None;
        }
        let (name, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_at(rest.find('(')?),
        };
        let (parameters, rest) = rest.split_at(closing_parenthesis(rest)? + 1);
        let rest: Vec<&str> = rest.split_whitespace().collect();
        let group = rest.iter().find_map(|word| word.strip_prefix('#')?.parse().ok());
        Some(Self { start, name, parameters, rest, group })
    }

    /// The head of a copy, which has its own attributes, no comdat and no debug information.
    fn of_copy(&self, size: usize, group: usize) -> String {
        let Self { start, name, parameters, .. } = self;
        let is_before_attributes =
            |word: &&&str| word.ends_with("unnamed_addr") || word.starts_with("addrspace(");
        let (leading, trailing) =
            self.rest.split_at(self.rest.iter().take_while(is_before_attributes).count());
        let group = format!("#{group}");
        let mut words = [leading, &[group.as_str()]].concat();
        let mut trailing = trailing.iter();
        while let Some(&word) = trailing.next() {
            if word == "!dbg" {
                trailing.next();
            } else if !word.starts_with('#') && !word.starts_with("comdat") {
                words.push(word);
            }
        }
        format!("{start}@\"{name}.bs{size}\"{parameters} {} {{", words.join(" "))
    }
}

/// Where the parenthesis that `text` starts with is closed.
fn closing_parenthesis(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut is_quoted = false;
    text.bytes().position(|byte| {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'(' if !is_quoted => depth += 1,
            b')' if !is_quoted => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}
