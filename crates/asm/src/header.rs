//! The start of the source: how to assemble it, and what it can't promise.

use std::collections::BTreeSet;

use gpuobj_isa::rules::Dialect;
use gpuobj_object::{CodeObject, Section, escape};
use object::elf::{SHT_GROUP, SHT_PROGBITS};

use crate::pieces::{Kind, is_made_by_linker, is_written};
use crate::plan::Plan;
use crate::target::Anchor;
use crate::text::put;

/// The bits of the ELF header's flags that give the setting of xnack.
const XNACK_FLAGS: u32 = 0x300;

pub(crate) fn write(plan: &Plan, warnings: &[String], out: &mut Vec<u8>) {
    let object = plan.object.program.object();
    let target = object.target_name();
    let flags = flags(plan);
    let (emit, compile_only) = match object.elf().is_relocatable() {
        true => (" --emit relocatable", " -c"),
        false => ("", ""),
    };
    let separator = if flags.is_empty() { "" } else { " --" };
    put!(out, "; Assemble this with either of:\n");
    put!(out, ";   gpuobj compile FILE.s --target {target}{emit} -o OUT{separator}{flags}\n");
    put!(
        out,
        ";   clang -target amdgcn-amd-amdhsa -mcpu={target}{compile_only}{flags} FILE.s -o OUT\n"
    );
    put!(
        out,
        "; An instruction that would not assemble to the same bytes is data, with its text in a comment.\n"
    );
    let is_left_out = |section: &&Section| {
        matches!(section.kind, SHT_PROGBITS | SHT_GROUP)
            && section.size > 0
            && !is_written(section)
            && !is_made_by_linker(section)
    };
    let left_out = object.sections().iter().filter(is_left_out).map(|it| escape(&it.name));
    let left_out = Vec::from_iter(BTreeSet::from_iter(left_out));
    if !left_out.is_empty() {
        put!(out, "; Left out: {}\n", left_out.join(", "));
    }
    // Later compilers give gfx125x no choice of xnack.
    if plan.object.dialect.literal64 && object.elf().flags() & XNACK_FLAGS == 0 {
        put!(
            out,
            "; clang 22 marks xnack as \"any\" in the ELF header, where this object has \"unsupported\".\n"
        );
    }
    warnings.iter().for_each(|warning| put!(out, "; Warning: {}\n", escape(warning)));

    put!(out, "\n\t.amdgcn_target \"{}\"\n", object.isa_name());
    put!(out, "\t.amdhsa_code_object_version {}\n", plan.object.version);
    let blocks = plan.kept().filter_map(|part| part.block.as_ref());
    if let Some(block) = blocks.into_iter().find(|block| block.kernel.is_none()) {
        block.write_macros(&plan.object.symbols.label_prefix, out);
    }
}

/// What clang needs beyond the target, each with a space before it.
fn flags(plan: &Plan) -> String {
    let dialect = plan.object.dialect;
    let usual = Dialect::new(dialect.processor);
    let is_linked = !plan.object.program.object().elf().is_relocatable();
    let flags = [
        (dialect.wave != usual.wave, " -mwavefrontsize64"),
        (dialect.true16 != usual.true16, " -Xclangas -target-feature -Xclangas +real-true16"),
        (is_linked && !undefined(plan).is_empty(), " -Wl,-z,undefs"),
    ];
    flags.into_iter().filter_map(|(is_needed, flag)| is_needed.then_some(flag)).collect()
}

/// The names of the symbols outside all sections that the source uses.
pub(crate) fn used_unplaced<'a>(plan: &Plan<'a>) -> BTreeSet<&'a str> {
    let links = plan.kept().flat_map(|part| &part.links.all);
    let name = |anchor| if let Anchor::Unplaced(name) = anchor { Some(name) } else { None };
    links.filter_map(|link| name(link.target.anchor)).collect()
}

/// The symbols that the source uses, and another object has to define.
fn undefined<'a>(plan: &Plan<'a>) -> Vec<&'a str> {
    let used = used_unplaced(plan);
    let symbols = plan.object.symbols.unplaced.iter().map(|named| &named.symbol);
    let required = symbols.filter(|s| s.is_undefined() && s.binding() != object::elf::STB_WEAK);
    required.map(|symbol| &*symbol.name).filter(|name| used.contains(name)).collect()
}

/// What someone who edits or assembles the source has to know.
pub(crate) fn warnings(plan: &Plan) -> Vec<String> {
    let object = plan.object;
    let mut warnings = Vec::new();
    let pinned: Vec<_> =
        plan.kept().flat_map(|part| &part.links.pinned).map(|at| format!("{at:#x}")).collect();
    if !pinned.is_empty() {
        warnings.push(format!(
            "it is not known where the code at {} leads, so its distance stays a number, which is wrong if the two move apart",
            some_of(&pinned)
        ));
    }
    if !object.symbols.renamed.is_empty() {
        warnings.push(format!(
            "the source has another name for {}, since a name there can't repeat or hold a control character",
            some_of(&object.symbols.renamed)
        ));
    }
    let undefined = undefined(plan);
    if !undefined.is_empty() && !object.program.object().elf().is_relocatable() {
        warnings.push(format!(
            "the code uses {} without defining it, so link with -Wl,-z,undefs",
            some_of(&undefined)
        ));
    }
    let is_wide =
        |kind| matches!(kind, Kind::Code(routine) if object.is_wider_than_assembler(routine));
    if plan.kept().any(|part| is_wide(plan.first_piece(part).kind)) {
        warnings.push(
            "the code has 64 lanes and the assembler assumes 32, so instructions with lane masks are data; --wave64 makes them text"
                .into(),
        );
    }
    warnings
}

fn some_of(items: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
