//! Prints what a library answers, for comparing two of them. Every call here is one that comgr survives.

use std::ffi::{CString, c_char};
use std::os::fd::AsRawFd;

use crate::client::{self, *};

/// Prints an expression and its value.
macro_rules! show {
    ($($value:expr),*) => {{ $(println!("{} = {:?}", stringify!($value), $value);)* }};
}

/// Data objects, sets and action info.
pub fn bookkeeping(path: &str) {
    show!(version());
    for status in -1..5 {
        show!(get!(status_string(status)).map(|name| from_c(name as *const c_char)));
    }
    for kind in -1..0x17 {
        show!(get!(create_data(kind)).map(|data| get!(get_data_kind(data))));
    }
    data_objects(path);
    data_sets();
    action_info();
    for name in [
        "_Z1fv",
        "__Z1fv",
        "._Z1fv",
        "___Z1fv_block_invoke",
        "_Z1fv.kd",
        "_Z1fv\0",
        "i",
        "_Z",
        "_Z1kIfLj16EEvPT_",
    ] {
        let plain = get!(demangle_symbol_name(data(kind::BYTES, "", name.as_bytes()))).unwrap();
        show!(get!(get_data_kind(plain)), fetch!(get_data(plain)).map(String::from_utf8));
    }
    show!(get!(demangle_symbol_name(data(kind::SOURCE, "", b"_Z1fv"))));
    show!(get!(demangle_symbol_name(data(kind::BYTES, "", b""))));
    show!(comgr!(destroy_metadata(0)), comgr!(destroy_disassembly_info(0)));
    show!(comgr!(destroy_symbolizer_info(0)), get!(disassemble_instruction(0, 0, 0)));
}

fn data_objects(path: &str) {
    let data = get!(create_data(kind::BYTES)).unwrap();
    show!(fetch!(get_data(data)), get!(get_data_metadata(data)), comgr!(create_data(1, 0)));
    show!(
        comgr!(set_data(data, 0, c"x")),
        comgr!(set_data(data, 1, 0)),
        comgr!(set_data(0, 1, c"x"))
    );
    show!(
        comgr!(set_data(data, 4, c"abcdef")),
        fetch!(get_data(data)),
        comgr!(get_data(data, 0, 0))
    );
    for mut size in [0, 2, 5_usize] {
        let mut buffer = [7_u8; 6];
        show!(comgr!(get_data(data, &mut size, &mut buffer)), size, buffer);
    }
    show!(comgr!(set_data_name(data, c"a b/\xff")), fetch!(get_data_name(data)));
    show!(comgr!(set_data_name(data, 0)), fetch!(get_data_name(data)));
    let file = std::fs::File::open(path).unwrap();
    for (offset, size) in [(0, 0), (1, 30), (0, u64::MAX)] {
        show!(comgr!(set_data_from_file_slice(data, file.as_raw_fd(), offset, size)));
        show!(fetch!(get_data(data)));
    }
    show!(comgr!(set_data_from_file_slice(data, -1, 0, 8)));
    show!(comgr!(set_data_from_file_slice(data, 999, 0, 8)));
    let mut kind = 7_u32;
    show!(comgr!(get_data_kind(0, &mut kind)), kind, comgr!(release_data(0)));
}

fn data_sets() {
    let set = get!(create_data_set()).unwrap();
    show!(comgr!(data_set_add(set, get!(create_data(kind::BC)).unwrap())));
    let members = [(kind::BC, "b"), (kind::SOURCE, ""), (kind::BC, "a"), (kind::BC, "a")];
    let members = members.map(|(kind, name)| data(kind, name, b"x"));
    for member in members {
        show!(comgr!(data_set_add(set, member)), comgr!(data_set_add(set, member)));
        show!(comgr!(release_data(member)), fetch!(get_data_name(member)));
    }
    for kind in [0, kind::SOURCE, kind::BC, 0xa, 0x15] {
        show!(get!(action_data_count(set, kind)));
        for index in 0..5 {
            let member = get!(action_data_get_data(set, kind, index));
            show!(member.map(|data| members.iter().position(|&added| added == data)));
        }
        show!(comgr!(data_set_remove(set, kind)), get!(action_data_count(set, kind::BC)));
    }
    show!(comgr!(destroy_data_set(set)), comgr!(destroy_data_set(0)), comgr!(data_set_add(0, 0)));
}

fn action_info() {
    let info = get!(create_action_info()).unwrap();
    let options = || {
        show!(fetch!(action_info_get_options(info)), get!(action_info_get_option_list_count(info)));
        show!(get!(action_info_get_bundle_entry_id_count(info)));
        for index in 0..3 {
            show!(fetch!(action_info_get_option_list_item(info, index)));
            show!(fetch!(action_info_get_bundle_entry_id(info, index)));
        }
    };
    options();
    for list in [&["-a b", ""][..], &["-c"], &[]] {
        with_array(list, |array, count| {
            show!(comgr!(action_info_set_option_list(info, array, count)));
            show!(comgr!(action_info_set_bundle_entry_ids(info, array, count)));
        });
        options();
    }
    show!(
        comgr!(action_info_set_option_list(info, 0, 1)),
        comgr!(action_info_set_option_list(info, 0, 0))
    );
    show!(comgr!(action_info_set_options(info, c"-a  -b,c")));
    options();
    show!(comgr!(action_info_set_options(info, 0)), get!(action_info_get_logging(info)));
    show!(comgr!(action_info_set_logging(info, 1)), get!(action_info_get_logging(info)));
    show!(get!(action_info_get_language(info)));
    for language in 0..7 {
        show!(
            comgr!(action_info_set_language(info, language)),
            get!(action_info_get_language(info))
        );
    }
    show!(comgr!(action_info_set_working_directory_path(info, c"/a b")));
    show!(fetch!(action_info_get_working_directory_path(info)));
    for target in [
        "gfx906",
        "gfx906:xnack+:sramecc-",
        "gfx906:xnack+:xnack-",
        "gfx906:xnack",
        "gfx906:",
        "gfx906+xnack",
        "gfx803:xnack-",
        "GFX906",
        "fiji",
        "gfx10-1-generic:xnack-",
        "",
    ] {
        show!(
            comgr!(action_info_set_isa_name(info, &isa(target))),
            disassembler(&isa(target)).err()
        );
        show!(fetch!(action_info_get_isa_name(info)).map(|name| text(&name)));
        show!(get!(get_isa_metadata(&isa(target))).map(tree));
    }
    show!(
        comgr!(action_info_set_isa_name(info, c"gfx906")),
        comgr!(action_info_set_isa_name(info, 0))
    );
    let set = get!(create_data_set()).unwrap();
    show!(comgr!(do_action(19, info, set, set)), comgr!(do_action(0, info, 0, set)));
    show!(comgr!(do_action(12, info, set, set)), comgr!(destroy_action_info(info)));

    for language in [NO_LANGUAGE, OPENCL_1_2, OPENCL_2_0, HIP] {
        let source = File::new(kind::SOURCE, "a.cl", "x");
        let outcome = Job::new("gfx906", language, &[]).run(ADD_HEADERS, &[source]);
        let made: Vec<_> = outcome.files.iter().map(|file| (file.kind, &file.name)).collect();
        show!(outcome.status, made);
    }
}

/// A line for each ISA: its name and its metadata.
pub fn isas() {
    let count = get!(get_isa_count()).unwrap();
    for index in 0..count {
        let name = get!(get_isa_name(index)).unwrap();
        let metadata = get!(get_isa_metadata(name)).unwrap();
        println!("{} {}", from_c(name as *const c_char), tree(metadata));
    }
    assert_eq!(get!(get_isa_name(count)), Err(INVALID_ARGUMENT));
}

/// One topic's answers about each file, taken as the kind that its extension suggests.
pub fn files(topic: &str, paths: &[&str]) {
    for path in paths {
        let name = path.rsplit('/').next().unwrap();
        let kind = match name.rsplit('.').next().unwrap() {
            "so" => kind::EXECUTABLE,
            "o" => kind::RELOCATABLE,
            "bc" => kind::BC,
            _ => kind::FATBIN,
        };
        println!("== {name}");
        let file = File::new(kind, name, client::read(path));
        match topic {
            "metadata" => metadata(file.data()),
            "symbols" => symbols(file.data()),
            "names" => names(&file),
            "layout" => layout(&file),
            "lines" => lines(&file),
            "listing" => listing(&file),
            "unbundle" => unbundle(&file),
            _ => panic!("no topic {topic}"),
        }
    }
}

fn metadata(data: Handle) {
    let root = get!(get_data_metadata(data));
    must!(release_data(data));
    show!(root.map(tree));
    let Ok(root) = root else { return };
    for key in [c"amdhsa.version", c"Version", c"amdhsa.target", c"5", c"true", c"", c"none"] {
        show!(get!(metadata_lookup(root, key)).map(tree));
        if let Ok(node) = get!(metadata_lookup(root, key)) {
            show!(get!(get_metadata_map_size(node)), get!(get_metadata_list_size(node)));
            show!(fetch!(get_metadata_string(node)), get!(metadata_lookup(node, key)));
            show!(get!(index_list_metadata(node, 2)).err(), for_each_entry(node, |_, _| ()));
        }
    }
}

fn symbols(data: Handle) {
    let describe = |symbol| [0, 2, 3, 4, 5, 6].map(|what| get!(symbol_get_info(symbol, what)));
    let mut names = vec![CString::from(c"helper"), c"no such name".into()];
    show!(for_each_symbol(data, |symbol| {
        println!("{:?} {:?}", symbol_name(symbol), describe(symbol));
        names.push(symbol_name(symbol));
    }));
    for name in &names {
        show!(
            get!(symbol_lookup(data, name)).map(|symbol| (symbol_name(symbol), describe(symbol)))
        );
    }
}

fn names(file: &File) {
    let data = file.data();
    show!(fetch!(get_mangled_name(data, 0)));
    let count = get!(populate_mangled_names(data));
    for index in 0..=count.unwrap_or(0) {
        show!(count, fetch!(get_mangled_name(data, index)).map(|name| text(&name)));
    }
    let lowered = |expression: &std::ffi::CStr| {
        let call =
            |size, name| comgr!(map_name_expression_to_symbol_name(data, size, expression, name));
        fetch(call).map(|name| text(&name))
    };
    show!(lowered(c"k<float, 16u>"), get!(populate_name_expression_map(data)));
    show!(lowered(c"k<float, 16u>"), lowered(c"k<float,16u>"));
    // In bitcode comgr misses a variable behind its address space cast.
    if file.kind != kind::BC {
        show!(lowered(c"&n::variable"));
    }
}

fn layout(file: &File) {
    let data = file.data();
    show!(fetch!(get_data_isa_name(data)).map(|name| text(&name)));
    let mut size = 3_usize;
    let mut buffer = [7_u8; 5];
    show!(comgr!(get_data_isa_name(data, &mut size, &mut buffer)), size, buffer);
    for data in [data, client::data(kind::BYTES, "", &file.bytes)] {
        show!(look_up(data, &["gfx906", "gfx906", "gfx906:sramecc+:xnack+", "gfx1030", "gfx1100"]));
        show!(look_up(data, &["gfx90a", "gfx90a:xnack-", "gfx90a:xnack+:sramecc-", "nonsense"]));
        show!(look_up(data, &["gfx1031", "gfx10-3-generic"]), look_up(data, &[]));
    }
    // This is all that the HIP runtime passes of a fat binary.
    let head = client::data(kind::FATBIN, "", &file.bytes[..file.bytes.len().min(4096)]);
    show!(look_up(head, &["gfx906", "gfx1030"]));
    for address in (0..0x6000).step_by(0x74).chain([u64::MAX]) {
        let mut place = (0_u64, 0_u64, false);
        let offset = &mut place.0;
        let size = &mut place.1;
        let nobits = &mut place.2;
        let status = comgr!(map_elf_virtual_address_to_code_object_offset(
            data, address, offset, size, nobits
        ));
        println!("{address:#x} {status} {place:?}");
    }
}

fn lines(file: &File) {
    let Ok(symbolizer) = Symbolizer::new(file.data()) else { return println!("refused") };
    show!(comgr!(symbolize(symbolizer.0, 0, 1, 0)));
    for is_code in [true, false] {
        let mut last = String::new();
        for address in (0..0x5000).step_by(2) {
            let mut text = symbolizer.symbolize(address, is_code);
            // Before linking, comgr gives the declaration of any variable at that offset in any section.
            if !is_code && file.kind == kind::RELOCATABLE {
                text = text.split_inclusive('\n').take(2).collect();
            }
            if text != last {
                println!("{address:#x} {text:?}");
            }
            last = text;
        }
    }
}

/// The target in a sample's name, such as `v4-gfx906.so`.
fn target_of(file: &File) -> &str {
    file.name.split(['-', '.']).find(|part| part.starts_with("gfx")).unwrap_or("gfx906")
}

fn listing(file: &File) {
    let wave64 = file.name.contains("wave64").then_some("-mattr=+wavefrontsize64");
    let headers = file.name.starts_with("odd").then_some("-file-headers");
    let job = Job::new(target_of(file), NO_LANGUAGE, wave64.or(headers).as_slice());
    let files = [file.clone(), File { kind: kind::BYTES, ..file.clone() }];
    for action in [DISASSEMBLE_RELOCATABLE, DISASSEMBLE_EXECUTABLE, DISASSEMBLE_BYTES] {
        let outcome = job.run(action, &files);
        show!(outcome.status);
        for made in outcome.files {
            println!("{} {}{}", made.kind, made.name, text(&made.bytes));
        }
    }
}

fn unbundle(file: &File) {
    let job = Job::new("gfx906", NO_LANGUAGE, &[]);
    let ids = [
        "hip-amdgcn-amd-amdhsa--gfx906",
        "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+",
        "hip-amdgcn-amd-amdhsa--gfx900",
    ];
    with_array(&ids, |ids, count| must!(action_info_set_bundle_entry_ids(job.0, ids, count)));
    let is_archive = file.name.ends_with(".a");
    let kinds = if is_archive { [kind::AR_BUNDLE; 2] } else { [kind::BC_BUNDLE, kind::OBJ_BUNDLE] };
    for kind in kinds.into_iter().chain([kind::FATBIN]) {
        let mut outcome = job.run(UNBUNDLE, &[File { kind, ..file.clone() }]);
        // Our archives have no symbol index, so they are compared from their first member on.
        for archive in outcome.files.iter_mut().filter(|_| is_archive) {
            let member = archive.bytes.windows(4).position(|magic| magic == b"BC\xc0\xde");
            archive.bytes.drain(..member.unwrap_or(0));
        }
        show!(outcome.status, outcome.files);
    }
}

/// A line for each instruction: its address, status, size, branch target and text.
pub fn instructions(target: &str, bytes: &[u8]) {
    let info = disassembler(&isa(target)).unwrap();
    let mut address = 0;
    loop {
        let mut text = String::new();
        let mut size = 0_usize;
        let mut code = Code { bytes, print: &mut |line| text = from_c(line), target: None };
        let status = comgr!(disassemble_instruction(info, address, &mut code, &mut size));
        let target = code.target;
        println!("{address:#x} {status} {size} {target:x?} {text}");
        if size == 0 {
            return;
        }
        address += size;
    }
}
