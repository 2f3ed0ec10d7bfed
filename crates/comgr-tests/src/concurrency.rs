//! Calls from many threads at once, and from inside callbacks.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use crate::client::{self, *};

pub fn run() {
    // A deadlock ends the process rather than hangs the test.
    // SAFETY: no preconditions.
    unsafe { libc::alarm(120) };
    let object = saxpy();
    threads_agree_on_shared_objects(&object);
    racing_destroyers_leave_one_winner(&object);
    callbacks_may_destroy_what_called_them(&object);
    nodes_taken_in_a_callback_outlive_it(&object);
}

fn threads_agree_on_shared_objects(object: &[u8]) {
    let data = data(kind::EXECUTABLE, "in", object);
    let symbolizer = Symbolizer::new(data).unwrap();
    let disassembler = disassembler(&isa("gfx906")).unwrap();
    let address = get!(symbol_get_info(get!(symbol_lookup(data, c"saxpy")).unwrap(), 5)).unwrap();
    let set = get!(create_data_set()).unwrap();
    let answers = || {
        must!(set_data(data, object.len(), object.as_ptr()));
        must!(data_set_add(set, client::data(kind::LOG, "", b"x")));
        let mut text = tree(get!(get_data_metadata(data)).unwrap());
        for_each_symbol(data, |symbol| text += symbol_name(symbol).to_str().unwrap());
        text += &symbolizer.symbolize(address, true);
        let print = &mut |line| text += &from_c(line);
        let mut code = Code { bytes: &[0, 0, 0x81, 0xbf], print, target: None };
        assert_eq!(get!(disassemble_instruction(disassembler, 0, &mut code)), Ok(4));
        text
    };
    let alone = answers();
    assert!(alone.contains("saxpy at ") && alone.ends_with("\ts_endpgm"), "{alone}");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..100).for_each(|_| assert_eq!(answers(), alone)));
        }
    });
    assert_eq!(get!(action_data_count(set, kind::LOG)), Ok(801));
}

fn racing_destroyers_leave_one_winner(object: &[u8]) {
    let handles: Vec<Handle> = (0..500).map(|_| data(kind::EXECUTABLE, "in", object)).collect();
    let released = AtomicU64::new(0);
    let race = || {
        for &data in &handles {
            let name = fetch!(get_data_name(data));
            assert!(name == Ok(b"in\0".into()) || name == Err(INVALID_ARGUMENT));
            released.fetch_add((comgr!(release_data(data)) == 0).into(), Ordering::Relaxed);
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(race)));
    assert_eq!(released.into_inner(), 500);
}

/// Each is destroyed exactly once, by any thread, during the visit or after it.
fn nodes_taken_in_a_callback_outlive_it(object: &[u8]) {
    let data = data(kind::EXECUTABLE, "in", object);
    let root = get!(get_data_metadata(data)).unwrap();
    let elsewhere = |node| thread::spawn(move || comgr!(destroy_metadata(node))).join().unwrap();
    let mut kept = Vec::new();
    for_each_entry(root, |_, list| {
        let Ok(count) = get!(get_metadata_list_size(list)) else { return };
        for turn in 0..30 {
            let [here, there, later] =
                [(); 3].map(|()| get!(index_list_metadata(list, turn % count)).unwrap());
            kept.push((later, tree(here)));
            assert_eq!([comgr!(destroy_metadata(here)), elsewhere(there)], [0, 0]);
            assert_eq!([elsewhere(here), comgr!(destroy_metadata(there))], [INVALID_ARGUMENT; 2]);
            assert_eq!(get!(get_metadata_kind(there)), Err(INVALID_ARGUMENT));
        }
    });
    must!(destroy_metadata(root));
    must!(release_data(data));
    assert_eq!(kept.len(), 60);
    for (node, expected) in kept {
        assert_eq!(tree(node), expected);
        assert_eq!([elsewhere(node), comgr!(destroy_metadata(node))], [0, INVALID_ARGUMENT]);
    }
}

fn callbacks_may_destroy_what_called_them(object: &[u8]) {
    let data = data(kind::EXECUTABLE, "in", object);
    let root = get!(get_data_metadata(data)).unwrap();
    let mut keys = Vec::new();
    let mut kept = 0;
    for_each_entry(root, |key, value| {
        comgr!(destroy_metadata(root));
        assert_eq!(comgr!(destroy_metadata(value)), INVALID_ARGUMENT, "the node is only lent");
        keys.push(thread::scope(|scope| scope.spawn(|| tree(key)).join().unwrap()));
        kept = value;
    });
    assert_eq!(keys, [r#""amdhsa.kernels""#, r#""amdhsa.target""#, r#""amdhsa.version""#]);
    assert_eq!(get!(get_metadata_kind(kept)), Err(INVALID_ARGUMENT));

    // Lent nodes of two trees, side by side.
    let root = get!(get_data_metadata(data)).unwrap();
    let limits = get!(get_isa_metadata(&isa("gfx906"))).unwrap();
    let alone = tree(limits);
    for_each_entry(root, |_, value| {
        let before = tree(value);
        for_each_entry(limits, |_, _| assert_eq!(get!(get_metadata_kind(value)).err(), None));
        assert_eq!([&tree(limits), &tree(value)], [&alone, &before]);
    });

    let mut names = Vec::new();
    for_each_symbol(data, |symbol| {
        comgr!(set_data(data, 1, c"x"));
        comgr!(release_data(data));
        names.push(symbol_name(symbol));
    });
    assert!(names.len() == 9 && names.contains(&c"saxpy.kd".into()), "{names:?}");

    let info = disassembler(&isa("gfx906")).unwrap();
    let mut lines = Vec::new();
    let print = &mut |outer| {
        let print = &mut |inner| lines.push(from_c(inner));
        let mut code = Code { bytes: &[0, 0, 0x80, 0xbf], print, target: None };
        assert_eq!(get!(disassemble_instruction(info, 0, &mut code)), Ok(4));
        must!(destroy_disassembly_info(info));
        lines.push(from_c(outer));
    };
    let mut code = Code { bytes: &[0, 0, 0x81, 0xbf], print, target: None };
    assert_eq!(get!(disassemble_instruction(info, 0, &mut code)), Ok(4));
    assert_eq!(lines, ["\ts_nop 0", "\ts_endpgm"]);
    let mut code = Code { bytes: &[0, 0, 0x81, 0xbf], print: &mut |_| (), target: None };
    assert_eq!(get!(disassemble_instruction(info, 0, &mut code)), Err(INVALID_ARGUMENT));
}
