//! Careless calls and damaged inputs, none of which may end the process.

use std::ffi::CString;

use crate::client::{self, *};
use crate::library::{function, invoke};

type Case = (String, Box<dyn Fn()>);

/// Runs every case in this one process, and prints their number.
pub fn survive(folder: &str) {
    run_all(&cases(folder));
}

/// As [`survive`], for the cases that need no compiler and no sample of its making.
pub fn survive_bad_arguments() {
    run_all(&argument_cases());
}

fn run_all(cases: &[Case]) {
    for (name, case) in cases {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(case));
        assert!(outcome.is_ok(), "in the case {name}");
    }
    println!("{}", cases.len());
}

/// Runs each case in a child, and prints how many of them the library ended. A wrong status is no death.
pub fn count_deaths(folder: &str) {
    const SURVIVED: i32 = 77;
    let cases = cases(folder);
    let dies = |(_, case): &&Case| {
        let mut status = 0;
        // SAFETY: this process has one thread.
        unsafe {
            if libc::fork() == 0 {
                libc::alarm(10);
                libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY), 1);
                libc::dup2(1, 2);
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(case));
                libc::_exit(SURVIVED);
            }
            libc::wait(&mut status);
        }
        !libc::WIFEXITED(status) || libc::WEXITSTATUS(status) != SURVIVED
    };
    println!("{} of {}", cases.iter().filter(dies).count(), cases.len());
}

fn argument_cases() -> Vec<Case> {
    let mut cases = bad_arguments(&saxpy());
    cases.extend(large_buffers(saxpy()));
    cases
}

fn cases(folder: &str) -> Vec<Case> {
    let sample = |name: &str| client::read(&format!("{folder}/{name}"));
    let mut cases = argument_cases();
    let mut random = fastrand::Rng::with_seed(1);
    let mut add = |name: &str, count, try_it: fn(&[u8])| {
        for (index, bytes) in damaged(&sample(name), count, &mut random).into_iter().enumerate() {
            cases.push((format!("damaged {name} {index}"), Box::new(move || try_it(&bytes))));
        }
    };
    for name in ["v2-gfx906.so", "v4-gfx906.so", "v5-gfx906.o", "names.so", "odd.so"] {
        add(name, 48, inspect);
    }
    for name in ["names.bc", "plain.bundle", "compressed.bundle"] {
        add(name, 24, inspect);
    }
    add("v5-gfx906.o", 8, |bytes| {
        build(kind::RELOCATABLE, bytes, [LINK_EXECUTABLE, LINK_RELOCATABLE])
    });
    add("names.bc", 6, |bytes| build(kind::BC, bytes, [LINK_BC, CODEGEN]));

    let bundle = sample("plain.bundle");
    for length in [24, 31, 40, 100, bundle.len() - 1] {
        let data = move |bytes: &[u8]| data(kind::FATBIN, "", &bytes[..length]);
        let bundle = bundle.clone();
        let case = move || assert_eq!(look_up(data(&bundle), &["gfx906"]), Err(ERROR));
        cases.push((format!("bundle cut to {length}"), Box::new(case)));
    }
    for options in [&["-mllvm", "--help"][..], &["-mllvm", "-no-such"], &["-mllvm"], &["--version"]]
    {
        let case = move || {
            let source = File::new(kind::SOURCE, "k.cl", "kernel void k() {}");
            let outcome = Job::new("gfx906", OPENCL_1_2, options).run(TO_BC, &[source]);
            assert!(outcome.status == ERROR && is_explained(&outcome), "{outcome:?}");
        };
        cases.push((format!("options {options:?}"), Box::new(case)));
    }
    cases
}

/// Copies that are cut short, or have a few bytes changed, most often in the headers at either end.
fn damaged(bytes: &[u8], count: usize, random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let damage = |index| {
        let (mut bytes, length) = (bytes.to_vec(), bytes.len());
        let place = match index % 4 {
            0 => return bytes[..random.usize(1..length)].to_vec(),
            1 => 0..length.min(0x600),
            2 => length.saturating_sub(0x600)..length,
            _ => 0..length,
        };
        for _ in 0..random.usize(1..12) {
            bytes[random.usize(place.clone())] = [0, 0x80, 0xff, random.u8(..)][random.usize(..4)];
        }
        bytes
    };
    (0..count).map(damage).collect()
}

/// Asks everything that needs no compiler. Any answer will do.
fn inspect(bytes: &[u8]) {
    let job = Job::new("gfx906", NO_LANGUAGE, &[]);
    let ids = ["hip-amdgcn-amd-amdhsa--gfx906"];
    with_array(&ids, |ids, count| must!(action_info_set_bundle_entry_ids(job.0, ids, count)));
    job.run(UNBUNDLE, &[File::new(kind::OBJ_BUNDLE, "in", bytes)]);
    job.run(DISASSEMBLE_BYTES, &[File::new(kind::BYTES, "in", bytes)]);
    for kind in [kind::EXECUTABLE, kind::RELOCATABLE, kind::BC, kind::FATBIN] {
        let data = data(kind, "in", bytes);
        _ = get!(get_data_metadata(data)).map(tree);
        _ = fetch!(get_data_isa_name(data));
        _ = look_up(data, &["gfx906"]);
        for_each_symbol(data, |symbol| _ = get!(symbol_lookup(data, &symbol_name(symbol))));
        _ = (get!(populate_mangled_names(data)), get!(populate_name_expression_map(data)));
        _ = get!(map_elf_virtual_address_to_code_object_offset(
            data, 0x1a00, &mut 0_u64, &mut 0_u64
        ));
        if let Ok(symbolizer) = Symbolizer::new(data) {
            for address in (0..0x4000).step_by(0x88) {
                _ = (symbolizer.symbolize(address, true), symbolizer.symbolize(address, false));
            }
        }
        must!(release_data(data));
    }
}

fn is_explained(outcome: &Outcome) -> bool {
    !outcome.log.is_empty() || std::env::var_os("AMD_COMGR_REDIRECT_LOGS").is_some()
}

fn build(kind: u32, bytes: &[u8], actions: [Numbers; 2]) {
    for action in actions {
        let outcome =
            Job::new("gfx906", NO_LANGUAGE, &[]).run(action, &[File::new(kind, "in", bytes)]);
        assert!(outcome.status == 0 || is_explained(&outcome), "a failure with no log");
    }
}

/// Each function's arguments. A capital is a handle: `D` data, `B` bytes, `S` set, `A` action info, `M` map,
/// `L` list, `T` text node, `Y` symbol, `Z` symbolizer, `X` disassembler. `p` is a pointer that must not be
/// null, `i` an ISA name, `k` a key, `f` a callback, `e` an enum, and `0` and `1` are themselves.
#[rustfmt::skip]
const SIGNATURES: &[(&str, &str)] = &[
    ("status_string", "ep"), ("get_isa_count", "p"), ("get_isa_name", "0p"), ("get_isa_metadata", "ip"),
    ("create_data", "ep"), ("release_data", "D"), ("get_data_kind", "Dp"), ("set_data", "D1p"),
    ("set_data_from_file_slice", "D000"), ("set_data_name", "D0"), ("get_data", "Dp0"),
    ("get_data_name", "Dp0"), ("get_data_isa_name", "Dp0"),
    ("create_data_set", "p"), ("destroy_data_set", "S"), ("data_set_add", "SD"), ("data_set_remove", "Se"),
    ("action_data_count", "Sep"), ("action_data_get_data", "Se0p"),
    ("create_action_info", "p"), ("destroy_action_info", "A"), ("do_action", "eASS"),
    ("action_info_set_isa_name", "A0"), ("action_info_get_isa_name", "Ap0"),
    ("action_info_set_language", "Ae"), ("action_info_get_language", "Ap"),
    ("action_info_set_option_list", "Ap1"), ("action_info_get_option_list_count", "Ap"),
    ("action_info_get_option_list_item", "A0p0"), ("action_info_set_bundle_entry_ids", "Ap1"),
    ("action_info_get_bundle_entry_id_count", "Ap"), ("action_info_get_bundle_entry_id", "A0p0"),
    ("action_info_set_working_directory_path", "A0"), ("action_info_get_working_directory_path", "Ap0"),
    ("action_info_set_logging", "A1"), ("action_info_get_logging", "Ap"),
    ("get_data_metadata", "Dp"), ("destroy_metadata", "M"), ("get_metadata_kind", "Mp"),
    ("get_metadata_string", "Tp0"), ("get_metadata_map_size", "Mp"), ("iterate_map_metadata", "Mf0"),
    ("metadata_lookup", "Mkp"), ("get_metadata_list_size", "Lp"), ("index_list_metadata", "L0p"),
    ("iterate_symbols", "Df0"), ("symbol_lookup", "Dkp"), ("symbol_get_info", "Yep"),
    ("create_symbolizer_info", "Dfp"), ("destroy_symbolizer_info", "Z"), ("symbolize", "Z01p"),
    ("create_disassembly_info", "ifffp"), ("destroy_disassembly_info", "X"),
    ("disassemble_instruction", "X00p"), ("demangle_symbol_name", "Bp"),
    ("populate_mangled_names", "Dp"), ("get_mangled_name", "D0p0"), ("populate_name_expression_map", "Dp"),
    ("map_name_expression_to_symbol_name", "Dpk0"), ("lookup_code_object", "Dp0"),
    ("map_elf_virtual_address_to_code_object_offset", "D0ppp"),
];
const ONLY_IN_VERSION_2: &[(&str, &str)] =
    &[("action_info_set_options", "A0"), ("action_info_get_options", "Ap0")];
#[rustfmt::skip]
const ONLY_IN_VERSION_3: &[(&str, &str)] = &[
    ("action_info_set_device_lib_linking", "A1"), ("action_info_set_vfs", "A1"),
    ("action_info_set_block_sizes", "Ap1"), ("action_info_get_block_sizes_count", "Ap"),
    ("action_info_get_block_sizes", "A1p"), ("action_info_set_package_entry_ids", "Ap1"),
    ("action_info_get_package_entry_id_count", "Ap"), ("action_info_get_package_entry_id", "A0p0p0"),
    ("get_cache_identifier", "p"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    Zero,
    Destroyed,
    WrongKind,
    Garbage,
}

/// For each argument of each function, every mistake that suits it, with the other arguments sound.
fn bad_arguments(object: &[u8]) -> Vec<Case> {
    use Mistake::*;
    let own = if version().0 == 2 { ONLY_IN_VERSION_2 } else { ONLY_IN_VERSION_3 };
    let mut cases: Vec<Case> = Vec::new();
    for &(name, signature) in SIGNATURES.iter().chain(own) {
        for (position, letter) in signature.chars().enumerate() {
            let mistakes: &[Mistake] = match letter {
                _ if name == "destroy_metadata" => &[Destroyed, WrongKind, Garbage],
                'A'..='Z' => &[Zero, Destroyed, WrongKind, Garbage],
                'p' | 'i' | 'k' | 'f' => &[Zero],
                'e' => &[Garbage],
                _ => &[],
            };
            for &mistake in mistakes {
                let object = object.to_vec();
                let case = move || {
                    let mut arguments: Vec<u64> =
                        signature.chars().map(|c| sound(c, &object)).collect();
                    arguments[position] = match mistake {
                        Zero => 0,
                        Destroyed => destroyed(letter, &object),
                        WrongKind => sound(if letter == 'S' { 'A' } else { 'S' }, &object),
                        Garbage => 0xdead_beef_dead_beef,
                    };
                    let status = invoke(function(&format!("amd_comgr_{name}")), &arguments);
                    assert_eq!(status, INVALID_ARGUMENT);
                };
                cases.push((format!("{name}, argument {position}: {mistake:?}"), Box::new(case)));
            }
        }
    }
    cases
}

/// A sound argument for a letter of a signature.
fn sound(letter: char, object: &[u8]) -> u64 {
    extern "C" fn callback() -> u64 {
        0
    }
    let callback = callback as *const () as u64;
    let lookup = |key: &std::ffi::CStr| get!(metadata_lookup(sound('M', object), key)).unwrap();
    match letter {
        'D' => {
            let data = data(kind::EXECUTABLE, "in", object);
            get!(populate_mangled_names(data)).unwrap();
            data
        }
        'B' => data(kind::BYTES, "in", b"_Z1fv"),
        'S' => get!(create_data_set()).unwrap(),
        'A' => {
            let info = Job::new("gfx906", OPENCL_1_2, &["-O1"]).0;
            with_array(&["id"], |ids, count| {
                must!(action_info_set_bundle_entry_ids(info, ids, count))
            });
            if version().0 == 3 {
                must!(action_info_set_package_entry_ids(info, sound('p', object), 1));
            }
            info
        }
        'M' => get!(get_data_metadata(sound('D', object))).unwrap(),
        'L' => lookup(c"amdhsa.version"),
        'T' => lookup(c"amdhsa.target"),
        'Y' => get!(symbol_lookup(sound('D', object), c"saxpy")).unwrap(),
        'Z' => get!(create_symbolizer_info(sound('D', object), callback)).unwrap(),
        'X' => get!(create_disassembly_info(&isa("gfx906"), callback, callback, callback)).unwrap(),
        'p' => Box::into_raw(Box::new([c"-O1".as_ptr(); 32])) as u64,
        'i' => isa("gfx906").into_raw() as u64,
        'k' => CString::from(c"amdhsa.version").into_raw() as u64,
        'f' => callback,
        '0' => 0,
        _ => 1,
    }
}

/// A handle that was sound once. A new object is made afterwards, which may well take its place.
fn destroyed(letter: char, object: &[u8]) -> Handle {
    let mut handle = sound(letter, object);
    match letter {
        'D' | 'B' => must!(release_data(handle)),
        'S' => must!(destroy_data_set(handle)),
        'A' => must!(destroy_action_info(handle)),
        'Z' => must!(destroy_symbolizer_info(handle)),
        'X' => must!(destroy_disassembly_info(handle)),
        'Y' => {
            let data = sound('D', object);
            handle = get!(symbol_lookup(data, c"saxpy")).unwrap();
            must!(release_data(data));
        }
        _ => must!(destroy_metadata(handle)),
    }
    sound(letter, object);
    handle
}

/// Buffers far larger than the answer get the answer, a NUL, and nothing else.
fn large_buffers(object: Vec<u8>) -> Vec<Case> {
    let sized = SIGNATURES
        .iter()
        .filter(|(name, signature)| signature.ends_with("p0") && *name != "lookup_code_object");
    let case = |&(name, signature): &(&'static str, &'static str)| -> Case {
        let object = object.clone();
        let case = move || {
            let leading: Vec<u64> = signature.chars().map(|c| sound(c, &object)).collect();
            let call = |size: *mut usize, buffer: *mut u8| {
                let arguments =
                    [&leading[..leading.len() - 2], &[size as u64, buffer as u64]].concat();
                invoke(function(&format!("amd_comgr_{name}")), &arguments)
            };
            let answer = fetch(call).unwrap();
            let mut buffer = vec![7_u8; 4 << 20];
            assert_eq!(call(&mut buffer.len(), buffer.as_mut_ptr()), 0);
            assert!(
                buffer.starts_with(&answer) && buffer[answer.len() + 1..].iter().all(|&b| b == 7)
            );
        };
        (format!("{name} with a large buffer"), Box::new(case))
    };
    sized.map(case).collect()
}
