//! What the code around a code object relies on: its kernels' arguments, and its variables' sizes.

use std::collections::{BTreeMap, HashSet};

use gpuobj_demangle::{demangle, kernel_name};
use gpuobj_host::Registered;
use gpuobj_object::layout::DESCRIPTOR_SUFFIX;
use gpuobj_object::{AmdObject, Argument, ArgumentKind, CodeObject, SymbolKind};

use crate::{Error, ErrorKind, Result};

/// The compiler's name for the variable that tells translation units apart. It changes with each
/// build, and no host looks it up.
const UNIT_ID_PREFIX: &str = "__hip_cuid_";

/// A `__managed__` variable is a pointer, beside its first value under the name with this ending.
const MANAGED_SUFFIX: &str = ".managed";

/// What a runtime can find in a code object by name.
struct Interface {
    /// The arguments that the host passes. The runtime fills in the hidden ones from the metadata.
    kernels: BTreeMap<String, Vec<Argument>>,
    /// The sizes.
    variables: BTreeMap<String, u64>,
}

impl Interface {
    fn of(object: &AmdObject) -> Result<Self> {
        let mut exported = object.elf().dynamic_symbols()?;
        exported.retain(|symbol| symbol.section.is_some());
        let names: HashSet<&str> = exported.iter().map(|symbol| &*symbol.name).collect();
        // Up to V2, a kernel's own symbol leads to its descriptor.
        let suffix = if object.version() > Some(2) { DESCRIPTOR_SUFFIX } else { "" };
        let mut kernels = object.arguments()?;
        kernels.retain(|name, _| names.contains(&*format!("{name}{suffix}")));
        for arguments in kernels.values_mut() {
            arguments.retain(|argument| !matches!(argument.kind, ArgumentKind::Hidden(_)));
        }
        let variables = exported.iter().filter(|symbol| {
            symbol.kind() == SymbolKind::Object
                && !symbol.name.ends_with(DESCRIPTOR_SUFFIX)
                && !symbol.name.starts_with(UNIT_ID_PREFIX)
        });
        let variables = variables.map(|symbol| (symbol.name.to_string(), symbol.size)).collect();
        Ok(Self { kernels, variables })
    }
}

/// Fails if `new` lacks or changes something of `old` that is looked up by name. Unless all that
/// the host registers is known, that may be any kernel or variable.
pub(super) fn check(old: &AmdObject, new: &AmdObject, host: Option<&Registered>) -> Result<()> {
    let host = host.filter(|registered| !registered.is_partial);
    let registered: Option<HashSet<&str>> =
        host.map(|host| host.names.iter().map(|(_, name)| name.as_str()).collect());
    let is_used = |name: &str| {
        let name = name.strip_suffix(MANAGED_SUFFIX).unwrap_or(name);
        registered.as_ref().is_none_or(|registered| registered.contains(name))
    };
    let (old, new) = (Interface::of(old)?, Interface::of(new)?);

    let mut breaks = Vec::new();
    for (name, arguments) in old.kernels.iter().filter(|(name, _)| is_used(name)) {
        let change = match new.kernels.get(name) {
            Some(new) => argument_change(arguments, new),
            None => Some("would go missing".to_owned()),
        };
        breaks.extend(change.map(|change| format!("the kernel {} {change}", kernel_name(name))));
    }
    for (name, size) in old.variables.iter().filter(|(name, _)| is_used(name)) {
        let change = match new.variables.get(name) {
            Some(new) if new == size => continue,
            Some(new) => format!("would have {new} bytes, not {size}"),
            None => "would go missing".to_owned(),
        };
        breaks.push(format!("the variable {} {change}", demangle(name)));
    }
    if breaks.is_empty() {
        return Ok(());
    }
    let cause = match host {
        Some(_) => "it would break what the host registers",
        None => "it would break what a host may look up by name, as no record says what is used",
    };
    Err(Error::new(ErrorKind::InvalidArgument, cause).with_choices(breaks.iter()))
}

/// The first difference that a host would meet. The names and the types' names are only remarks.
fn argument_change(old: &[Argument], new: &[Argument]) -> Option<String> {
    if old.len() != new.len() {
        return Some(format!(
            "would change its number of arguments from {} to {}",
            old.len(),
            new.len()
        ));
    }
    let differs = |(_, (a, b)): &(usize, (&Argument, &Argument))| {
        (a.offset, a.size, &a.kind) != (b.offset, b.size, &b.kind)
    };
    let (position, (old, new)) = (1..).zip(old.iter().zip(new)).find(differs)?;
    Some(format!("would change argument {position} from {} to {}", describe(old), describe(new)))
}

fn describe(argument: &Argument) -> String {
    let kind = match &argument.kind {
        ArgumentKind::GlobalBuffer => "pointer",
        ArgumentKind::DynamicSharedPointer => "pointer to LDS",
        ArgumentKind::Other(kind) => kind,
        _ => "value",
    };
    format!("a {kind} of {} bytes at offset {}", argument.size, argument.offset)
}
