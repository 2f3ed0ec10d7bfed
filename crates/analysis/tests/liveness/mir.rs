//! The live VGPRs that llc prints for each block of machine code.

use std::collections::{BTreeSet, HashMap};

type Registers<'a> = BTreeSet<&'a str>;

/// How many VGPRs are live at a label.
#[derive(Clone, Copy)]
pub struct Counts {
    /// By its `liveins`.
    pub listed: usize,
    /// Without those that llc's own code never reads from there on. It doesn't update the lists when it
    /// removes an edge.
    pub read: usize,
}

struct Block<'a> {
    number: &'a str,
    liveins: Registers<'a>,
    successors: Vec<&'a str>,
    inputs: Registers<'a>,
}

/// The VGPRs of one entry, such as `$vgpr4_vgpr5:0x000000000000000C`. A register has two bits of the mask.
fn vgprs(entry: &str) -> impl Iterator<Item = &str> {
    let (names, mask) = entry.split_once(":0x").unwrap_or((entry, "ffffffffffffffff"));
    let mask = u64::from_str_radix(mask, 16).unwrap();
    let names = names.trim_start_matches('$').split('_').enumerate();
    names
        .filter(move |&(at, name)| name.starts_with("vgpr") && mask >> (2 * at) & 3 != 0)
        .map(|(_, name)| name)
}

fn leading_number(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit()).next().unwrap()
}

fn block(text: &str) -> Block<'_> {
    let list = |name| text.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap_or("");
    let code = text.lines().filter(|line| !line.trim().starts_with("liveins: "));
    let operands = code.filter_map(|line| line.rsplit(" = ").next());
    Block {
        number: leading_number(text),
        liveins: list("liveins: ").split(", ").flat_map(vgprs).collect(),
        successors: list("successors: ").split("%bb.").skip(1).map(leading_number).collect(),
        inputs: operands.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric())).collect(),
    }
}

/// For each block, those of its `liveins` that it or a block after it reads.
fn read<'a>(blocks: &[Block<'a>]) -> HashMap<&'a str, Registers<'a>> {
    let mut read =
        HashMap::<_, _>::from_iter(blocks.iter().map(|it| (it.number, &it.liveins & &it.inputs)));
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for block in blocks.iter().rev() {
            for successor in &block.successors {
                let passed: Registers = &block.liveins & &read[successor];
                let own = read.get_mut(block.number).unwrap();
                passed.into_iter().for_each(|register| has_grown |= own.insert(register));
            }
        }
    }
    read
}

/// The counts by label, for the kernels.
pub fn counts(mir: &str) -> HashMap<String, Counts> {
    let mut counts = HashMap::new();
    let functions = mir.split("# Machine code for function ").skip(1).enumerate();
    for (number, function) in functions.filter(|(_, function)| function.starts_with('k')) {
        let blocks = Vec::from_iter(function.split("\nbb.").skip(1).map(block));
        let read = read(&blocks);
        for block in &blocks {
            let both = Counts { listed: block.liveins.len(), read: read[block.number].len() };
            counts.insert(format!(".LBB{number}_{}", block.number), both);
        }
    }
    counts
}
