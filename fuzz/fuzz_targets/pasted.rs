#![no_main]

libfuzzer_sys::fuzz_target!(|input| gpuobj_fuzz::pasted(input));
