use gpuobj_target::Generation;
use testkit::RunExt;

use super::*;
use crate::llvm::assemble;

fn processor(name: &str) -> Processor {
    name.parse().unwrap()
}

/// LLVM's encoder gives an instruction for each of its opcodes, and the sweep starts by comparing
/// all that decode. So this is also the check that no opcode is missing from the tables.
#[test]
#[ignore = "needs LLVM 22"]
fn every_opcode_of_every_processor_and_its_variations_decode_as_in_llvm() {
    let all = Processor::all().map(Dialect::new);
    let mut dialects: Vec<_> =
        all.filter(|d| d.generation >= Generation::Gfx8 && !d.llvm23).collect();
    assert_eq!(dialects.len(), 46);
    for name in
        ["gfx600", "gfx700", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"]
    {
        dialects.extend(Dialect::modes(processor(name)));
    }
    dialects.sort();
    dialects.dedup();
    dialects.into_par_iter().for_each(|dialect| {
        let llvm = Llvm::new(dialect);
        // gfx1251 has all that LLVM 23 adds, and the search for it takes seconds.
        let is_searched = dialect == Dialect::new(processor("gfx1251"));
        assert_agrees(&llvm, &if is_searched { seeds_with_additions(&llvm) } else { llvm.seeds() });
    });
}

fn assert_agrees(llvm: &Llvm, seeds: &[(Bytes, Decoded)]) {
    let tally = sweep(llvm, seeds, 12, 1);
    assert!(tally.is_explained() && tally.differences() * 1000 < tally.compared, "{tally}");
    assert!(tally.mnemonics.len() > 800 && tally.compared > 10_000, "{tally}");
}

/// The search for opcodes takes most of the time, so a family shares one.
#[test]
#[ignore = "needs LLVM 22 and 23"]
fn every_opcode_of_the_newer_processors_and_its_variations_decode_as_in_llvm_23() {
    let families: [&[&str]; 4] = [
        &["gfx1154"],
        &["gfx1170", "gfx1171", "gfx1172", "gfx11-7-generic"],
        &["gfx12-5-generic"],
        &["gfx1310", "gfx13-generic"],
    ];
    let newer = Processor::all().filter(|&processor| Dialect::new(processor).llvm23);
    assert_eq!(newer.count(), families.concat().len());
    families.into_par_iter().for_each(|family| {
        let llvms: Vec<_> =
            family.iter().map(|name| Llvm::new(Dialect::new(processor(name)))).collect();
        let seeds = llvms[0].seeds();
        llvms.iter().for_each(|llvm| assert_agrees(llvm, &seeds));
    });
}

/// LLVM 15's disassembler also takes opcodes that belong to other processors, so this goes by what
/// its assembler accepts.
#[test]
#[ignore = "needs LLVM 15 and 22"]
fn every_opcode_that_llvm_15_has_for_gfx940_reads_as_it_does_there() {
    let gfx940 = processor("gfx940");
    let llvm = Llvm::of(Release::Llvm15, Dialect::new(gfx940));
    let seeds = llvm.seeds();
    let plain = seeds.iter().map(|(_, decoded)| &*decoded.text).filter(|text| !text.contains("/*"));
    let assembled = assemble(gfx940, &plain.collect::<Vec<_>>());
    // These forms are rejected, as LLVM 22 rejects them for gfx942.
    let is_left_out = |text: &str| {
        let starts =
            ["buffer_store_lds_dword ", "global_atomic_add_f32 a", "global_atomic_pk_add_f16 a"];
        starts.iter().any(|start| text.starts_with(start))
    };
    let mut differences = Vec::new();
    for bytes in assembled.iter().flatten() {
        let theirs = llvm.decode(bytes).decoded().map(|decoded| decoded.text);
        let ours = Decoder::new(gfx940).decode(bytes).ok().map(|ours| ours.to_string());
        if ours != theirs.clone().filter(|text| !is_left_out(text)) {
            differences.push(format!("{}: LLVM has {theirs:?}, we have {ours:?}", hex(bytes)));
        }
    }
    assert!(assembled.iter().flatten().count() > 2000);
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_value_of_the_symbolic_immediates_reads_as_in_llvm() {
    let symbolic = [
        "s_waitcnt ",
        "s_waitcnt_depctr ",
        "s_wait_alu ",
        "s_delay_alu ",
        "s_sendmsg ",
        "s_getreg_b32 ",
        "s_version ",
        "ds_swizzle_b32 ",
    ];
    ["gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1250"].into_par_iter().for_each(|name| {
        let dialect = Dialect::new(processor(name));
        let llvm = Llvm::new(dialect);
        let seeds = llvm.seeds();
        let chosen = seeds
            .iter()
            .filter(|(_, decoded)| symbolic.iter().any(|m| decoded.text.starts_with(m)));
        assert!(chosen.clone().count() >= 4);
        for ((seed, _), value) in
            chosen.flat_map(|seed| (0..1 << 16).map(move |value| (seed, value)))
        {
            let bytes = seed.with(crate::tables::field(0, 16), value);
            let ours =
                decoder(dialect).decode(&bytes.0).ok().map(|instruction| instruction.to_string());
            assert_eq!(
                ours,
                llvm.decode(&bytes.0).decoded().map(|decoded| decoded.text),
                "{name} {value:#x}"
            );
        }
    });
}

/// The reference that stands in for a disassembler knows few special registers. This covers them.
#[test]
#[ignore = "needs LLVM 22"]
fn text_for_gfx6_and_gfx7_assembles_to_the_same_bytes() {
    ["gfx600", "gfx700"].into_par_iter().for_each(|name| {
        let dialect = Dialect::new(processor(name));
        let mut mutator = Mutator::new(2);
        let mut all = BTreeMap::new();
        for (seed, decoded) in Llvm::new(dialect).seeds() {
            for _ in 0..16 {
                let bytes = mutator.vary(seed, decoded.size).0;
                if let Ok(instruction) = decoder(dialect).decode(&bytes.0) {
                    all.insert(instruction.to_string(), bytes.0[..instruction.size()].to_vec());
                }
            }
        }
        let lines: Vec<&str> = all.keys().map(String::as_str).collect();
        let mut same = 0;
        for ((text, bytes), assembled) in all.iter().zip(assemble(dialect.processor, &lines)) {
            // The assembler refuses what breaks a rule of use, such as two SGPRs in one VOP3. Bits
            // that no text shows come back as zeros, so those are compared by their text.
            let Some(assembled) = assembled else { continue };
            same += usize::from(assembled == *bytes);
            assert_eq!(
                decoder(dialect).decode(&assembled).map(|i| i.to_string()).as_ref(),
                Ok(text),
                "{name}"
            );
        }
        assert!(
            same * 10 > all.len() * 7,
            "{name}: only {same} of {} came back the same",
            all.len()
        );
    });
}

#[test]
#[ignore = "needs clang 15 and 22"]
fn code_that_clang_writes_for_gfx6_gfx7_and_gfx940_reads_as_its_assembly() {
    const SOURCE: &str = "
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        kernel void k(global float *f, global double *d, global long *l, constant int *c, local int *s, int n) {
            int i = __builtin_amdgcn_workitem_id_x(), spill[64];
            for (int j = 0; j < n; j++) spill[(i + j) & 63] = c[j + 4096] / (n | 1);
            s[i] = __sync_fetch_and_add(&s[n], spill[n & 63]);
            __builtin_amdgcn_s_barrier();
            f[i] = f[n] > 1.5f ? __builtin_sqrtf(f[i]) / f[n] : __builtin_fabsf(f[i + 1]) * 0.1f;
            d[i] = d[i] / d[n] + __builtin_floor(d[i + 2]) * 3.25;
            l[i] = (l[i] << s[i ^ 1]) % l[n] + __sync_val_compare_and_swap(&l[0], l[1], (long)d[3]);
        }";
    for processor in Processor::all() {
        let release = Release::of(processor.name());
        if release != Release::Llvm15 && processor.generation() >= Generation::Gfx8 {
            continue;
        }
        let cpu = format!("-mcpu={}", release.name_for(processor.name()));
        let flags = ["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-S", "-xcl", "-", "-o-"];
        let assembly = release.clang().args(flags).arg(cpu).text_with(SOURCE);
        let instructions =
            assembly.lines().filter_map(|line| line.strip_prefix('\t')?.split(';').next());
        let instructions = instructions.map(str::trim);
        let lines: Vec<&str> = instructions
            .filter(|l| !l.is_empty() && !l.starts_with('.') && !l.contains(".L"))
            .collect();

        assert!(lines.len() > 200, "{assembly}");
        for (line, bytes) in lines.iter().zip(assemble(processor, &lines)) {
            let text = Decoder::new(processor).decode(&bytes.expect(line)).map(|i| i.to_string());
            assert_eq!(text.as_deref(), Ok(*line), "{processor}");
        }
    }
}
