use std::hint::black_box;

use gpuobj_comgr::{
    Action, ActionInfo, Data, DataKind, DataSet, Disassembler, Language, MetadataNode,
    PackageEntryId, Result, Symbol, Symbolizer, Version,
};

use super::ok;

/// How many bytes at the start of an input are calls, at four bytes each.
const SCRIPT_BYTES: usize = 128;

/// The actions that start no compiler.
const ACTIONS: [Action; 5] = [
    Action::DisassembleExecutable,
    Action::DisassembleRelocatable,
    Action::DisassembleBytes,
    Action::Unbundle,
    Action::Unpackage,
];

const TEXTS: [&[u8]; 10] = [
    b"amdgcn-amd-amdhsa--gfx90a",
    b"amdgcn-amd-amdhsa--gfx1100",
    b"amdgcn-amd-amdhsa--gfx942:xnack+",
    b"hipv4-amdgcn-amd-amdhsa--gfx90a",
    b"amdhsa.kernels",
    b".args",
    b".name",
    b"_Z5scalePf",
    b"\xff/..",
    b"",
];

/// A script of calls, and then the bytes that they put in data objects.
pub fn comgr(input: &[u8]) {
    let Some((script, payload)) = input.split_at_checked(SCRIPT_BYTES) else { return };
    if payload.is_empty() {
        return;
    }
    let mut client = Client::new(payload).unwrap();
    for &call in script.as_chunks().0 {
        ok(client.call(call));
    }
    client.finish();
}

/// Every handle that was ever given, so that calls get stale ones too.
struct Client<'a> {
    payload: &'a [u8],
    data: Vec<Data>,
    sets: Vec<DataSet>,
    infos: Vec<ActionInfo>,
    nodes: Vec<MetadataNode>,
    symbols: Vec<Symbol>,
}

/// Counts from the end, so that small numbers give recent handles.
fn pick<T: Copy>(items: &[T], number: u8) -> T {
    items[items.len() - 1 - usize::from(number) % items.len()]
}

impl<'a> Client<'a> {
    fn new(payload: &'a [u8]) -> Result<Self> {
        let (data, set) = (Data::create(DataKind::EXECUTABLE)?, DataSet::create()?);
        let info = ActionInfo::create(Version::V3)?;
        data.set_bytes(payload)?;
        data.set_name(b"input")?;
        set.insert(data)?;
        info.set_isa_name(TEXTS[0])?;
        let image =
            PackageEntryId { triple: "amdgcn-amd-amdhsa".into(), processor: "generic".into() };
        info.set_package_entry_ids(vec![image])?;
        let (nodes, symbols) = (vec![MetadataNode::of_isa(TEXTS[0], Version::V3)?], Vec::new());
        Ok(Self { payload, data: vec![data], sets: vec![set], infos: vec![info], nodes, symbols })
    }

    fn call(&mut self, [function, handle, a, b]: [u8; 4]) -> Result<()> {
        let (data, set) = (pick(&self.data, handle), pick(&self.sets, handle));
        let (info, node) = (pick(&self.infos, handle), pick(&self.nodes, handle));
        let (index, number) = (usize::from(a % 8), u16::from_le_bytes([a, b]));
        let address = i64::from(number.cast_signed()).cast_unsigned();
        let tail = self.payload.get(usize::from(number)..).unwrap_or_default();
        let text = if b < 0x80 { pick(&TEXTS, a) } else { &tail[..tail.len().min(a.into())] };
        let kind = DataKind::from_number(u32::from(a % 0x15) + 1, DataKind::SPIRV).unwrap();
        match function % 40 {
            0 => {
                self.data.push(Data::create(kind)?);
                pick(&self.data, 0).set_bytes(self.payload)?;
            }
            1 => data.release()?,
            2 => data.set_bytes(if b < 0x80 { text } else { self.payload })?,
            3 => data.set_name(text)?,
            4 => drop((data.kind()?, data.name()?, data.bytes()?, data.isa_name()?)),
            5 => drop(data.find_code_objects(&[text, TEXTS[0]], Version::V3)?),
            6 => _ = data.locate_address(address)?,
            7 => self.data.push(data.demangle()?),
            8 => _ = data.populate_mangled_names()?,
            9 => drop(data.mangled_name(index)?),
            10 => _ = data.populate_name_expressions()?,
            11 => drop(data.lowered_name(text)?),
            12 => data.for_each_symbol(|symbol| self.symbols.push(symbol))?,
            13 => self.symbols.push(data.symbol(text)?),
            14 if self.symbols.is_empty() => {}
            14 => drop(pick(&self.symbols, handle).with_info(|info| info.name.clone())?),
            15 => {
                let symbolizer = Symbolizer::new(data)?;
                black_box((symbolizer.code(address), symbolizer.data(address)));
            }
            16 => {
                Disassembler::new(pick(&TEXTS[..3], handle), Version::V3)?
                    .disassemble(tail, address)?;
            }
            17 => self.nodes.push(data.metadata()?),
            18 => self.nodes.push(MetadataNode::of_isa(text, Version::V3)?),
            19 => node.destroy()?,
            20 => _ = (node.kind()?, node.with_text(<[u8]>::len)?),
            21 => _ = node.map_size().or(node.list_size())?,
            22 => self.nodes.push(node.lookup(text)?),
            23 => self.nodes.push(node.item(index)?),
            24 => node.for_each_entry(|key, value| {
                ok(key.with_text(<[u8]>::len));
                self.nodes.extend([Some(key), ok(value.item(0))].into_iter().flatten());
                if b == 0 {
                    ok(value.destroy().and(node.destroy()));
                }
            })?,
            25 => self.sets.push(DataSet::create()?),
            26 => set.destroy()?,
            27 => set.insert(pick(&self.data, a))?,
            28 => set.remove(kind)?,
            29 => self.data.push(set.get(kind, usize::from(b) % (set.count(kind)? + 1))?),
            30 => self.infos.push(ActionInfo::create(Version::V3)?),
            31 => info.destroy()?,
            32 => info.set_isa_name(text)?,
            33 => info.set_language(Language::Hip).and(info.set_logging(a % 2 == 0))?,
            34 => info.set_flat_options(text)?,
            35 => info.set_options(&[text, TEXTS[7]])?,
            36 => info.set_bundle_entry_ids(&[text, TEXTS[3]])?,
            37 => drop((info.flat_options(), info.option(index), info.bundle_entry_id(index))),
            _ => {
                // Results that fed the next action would double with each call.
                let results = DataSet::create()?;
                let outcome = pick(&ACTIONS, b).run(pick(&self.infos, a), set, results);
                self.data.extend(ok(results.get(DataKind::LOG, 0)));
                results.destroy().and(outcome)?;
            }
        }
        Ok(())
    }

    /// Gives everything back, after which no handle may work.
    fn finish(self) {
        self.sets.iter().for_each(|set| drop(set.destroy()));
        self.infos.iter().for_each(|info| drop(info.destroy()));
        self.nodes.iter().for_each(|node| drop(node.destroy()));
        self.data.iter().for_each(|data| drop(data.release()));
        assert!(self.data.iter().all(|data| data.kind().is_err()));
        assert!(self.nodes.iter().all(|node| node.kind().is_err()));
    }
}
