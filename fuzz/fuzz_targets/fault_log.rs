#![no_main]

libfuzzer_sys::fuzz_target!(|input| gpuobj_fuzz::fault_log(input));
