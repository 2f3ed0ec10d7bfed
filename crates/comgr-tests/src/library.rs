//! Calling the loaded library by name.
//!
//! Every argument of comgr and hiprtc is an integer or a pointer, and there are at most six, so one
//! signature serves for all. Nothing is checked: careless calls are among what this program is for.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use libloading::Library;

pub type Function = extern "C" fn(u64, u64, u64, u64, u64, u64) -> u32;

static LIBRARY: OnceLock<Library> = OnceLock::new();

pub fn load(path: &str) {
    // SAFETY: the libraries under test have sound initializers.
    LIBRARY.get_or_init(|| unsafe { Library::new(path) }.unwrap());
}

pub fn function(name: &str) -> Function {
    // SAFETY: see the top of the file.
    *unsafe { LIBRARY.get().unwrap().get(name.as_bytes()) }.unwrap()
}

#[inline]
pub fn invoke(function: Function, arguments: &[u64]) -> u32 {
    let word = |index| arguments.get(index).copied().unwrap_or_default();
    function(word(0), word(1), word(2), word(3), word(4), word(5))
}

/// `call!("hiprtc", CreateProgram(..))` calls `hiprtcCreateProgram`, and gives its status.
macro_rules! call {
    ($prefix:literal, $name:ident($($argument:expr),*)) => {{
        static FUNCTION: std::sync::LazyLock<$crate::library::Function> = std::sync::LazyLock::new(|| {
            $crate::library::function(concat!($prefix, stringify!($name)))
        });
        $crate::library::invoke(*FUNCTION, &[$($crate::library::Word::word($argument)),*])
    }};
}

/// Calls a function of comgr, and gives its status.
macro_rules! comgr {
    ($($call:tt)*) => { call!("amd_comgr_", $($call)*) };
}

/// Calls a function of comgr, which must succeed.
macro_rules! must {
    ($($call:tt)*) => { assert_eq!(comgr!($($call)*), 0, "{}", stringify!($($call)*)) };
}

/// Calls a function of comgr whose last argument is a result, and gives that or the status.
macro_rules! get {
    ($name:ident($($argument:expr),*)) => {{
        let mut result = 0_u64;
        match comgr!($name($($argument,)* &mut result)) {
            0 => Ok(result),
            status => Err(status),
        }
    }};
}

/// Calls a function of comgr whose last arguments are a size and a buffer, twice.
macro_rules! fetch {
    ($name:ident($($argument:expr),*)) => {
        $crate::client::fetch(|size, buffer| comgr!($name($($argument,)* size, buffer)))
    };
}

/// An argument, as its register holds it.
pub trait Word {
    fn word(self) -> u64;
}

macro_rules! words {
    ($($(<$generic:ident>)? for $type:ty: |$value:ident| $word:expr;)*) => {$(
        impl$(<$generic>)? Word for $type {
            fn word(self) -> u64 {
                let $value = self;
                $word as u64
            }
        }
    )*};
}

words! {
    for i32: |number| number;
    for u32: |number| number;
    for u64: |number| number;
    for usize: |number| number;
    for &CStr: |text| text.as_ptr();
    for &CString: |text| text.as_ptr();
    <T> for *const T: |pointer| pointer;
    <T> for *mut T: |pointer| pointer;
    <T> for &mut T: |place| std::ptr::from_mut(place);
}
