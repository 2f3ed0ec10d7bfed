//! Rows as Python's values: what `json.loads` would make of their JSON, without the text between.
//!
//! A library has a hundred thousand rows, and a dictionary for each would cost as much as finding
//! them. So a row itself is a tuple of its values, and the last item is a dictionary from each
//! field's name to its position, which the rows share. Equal strings are shared too.

use std::collections::HashMap;
use std::fmt::{self, Display};

use foldhash::fast::RandomState;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use serde::ser::{self, Impossible, Serialize};

/// How many rows are converted before other threads and signals get a turn.
const ROWS_AT_ONCE: usize = 2048;
/// How many strings are remembered. Most of an instruction's are never seen again.
const MOST_STRINGS: usize = 1 << 13;

type Value<'py> = Bound<'py, PyAny>;

/// A tuple for each row.
pub fn rows<'py>(
    py: Python<'py>,
    rows: impl IntoIterator<Item = impl Serialize>,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    let mut converter = Converter::new(py);
    for (count, row) in (1..).zip(rows) {
        list.append(row.serialize(&mut converter).map_err(|Failure(error)| error)?)?;
        if count % ROWS_AT_ONCE == 0 {
            py.detach(|| ());
            py.check_signals()?;
        }
    }
    Ok(list)
}

struct Converter<'py> {
    py: Python<'py>,
    strings: HashMap<Box<str>, Value<'py>, RandomState>,
    /// The names and the values of all the structures and lists that are open, outermost first.
    names: Vec<Value<'py>>,
    values: Vec<Value<'py>>,
    depth: usize,
    /// The last row's names, and their positions.
    last_names: Vec<Value<'py>>,
    positions: Bound<'py, PyDict>,
}

impl<'py> Converter<'py> {
    fn new(py: Python<'py>) -> Self {
        Self {
            py,
            strings: HashMap::default(),
            names: Vec::new(),
            values: Vec::new(),
            depth: 0,
            last_names: Vec::new(),
            positions: PyDict::new(py),
        }
    }

    fn string(&mut self, text: &str) -> Value<'py> {
        if let Some(known) = self.strings.get(text) {
            return known.clone();
        }
        if self.strings.len() == MOST_STRINGS {
            self.strings.clear();
        }
        let string = PyString::new(self.py, text).into_any();
        self.strings.insert(text.into(), string.clone());
        string
    }

    fn open(&mut self) -> Result<Open<'_, 'py>, Failure> {
        self.depth += 1;
        Ok(Open { first_name: self.names.len(), first_value: self.values.len(), converter: self })
    }

    fn finish_row(&mut self) -> PyResult<Value<'py>> {
        let is_alike =
            self.names.iter().map(Bound::as_ptr).eq(self.last_names.iter().map(Bound::as_ptr));
        if !is_alike {
            self.positions = PyDict::new(self.py);
            for (position, name) in self.names.iter().enumerate() {
                self.positions.set_item(name, position)?;
            }
            std::mem::swap(&mut self.names, &mut self.last_names);
        }
        self.names.clear();
        self.values.push(self.positions.clone().into_any());
        Ok(PyTuple::new(self.py, self.values.drain(..))?.into_any())
    }
}

/// A structure, a map or a list whose items are being converted.
struct Open<'a, 'py> {
    converter: &'a mut Converter<'py>,
    first_name: usize,
    first_value: usize,
}

impl<'py> Open<'_, 'py> {
    fn push(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Failure> {
        let value = value.serialize(&mut *self.converter)?;
        self.converter.values.push(value);
        Ok(())
    }

    fn into_list(self) -> Result<Value<'py>, Failure> {
        let Converter { py, values, depth, .. } = self.converter;
        *depth -= 1;
        Ok(PyList::new(*py, values.drain(self.first_value..))?.into_any())
    }

    fn into_fields(self) -> Result<Value<'py>, Failure> {
        self.converter.depth -= 1;
        if self.converter.depth == 0 {
            return Ok(self.converter.finish_row()?);
        }
        let Converter { py, names, values, .. } = self.converter;
        let fields = PyDict::new(*py);
        for (name, value) in names.drain(self.first_name..).zip(values.drain(self.first_value..)) {
            fields.set_item(name, value)?;
        }
        Ok(fields.into_any())
    }
}

#[derive(Debug)]
struct Failure(PyErr);

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self(PyTypeError::new_err(message.to_string()))
    }
}

fn no_row_has<T>(name: &str) -> Result<T, Failure> {
    Err(ser::Error::custom(format_args!("{name} has a form that rows don't have")))
}

macro_rules! scalars {
    ($($method:ident: $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Result<Value<'py>, Failure> {
            Ok(value.into_bound_py_any(self.py)?)
        }
    )*};
}

type Refused<'py> = Impossible<Value<'py>, Failure>;

impl<'a, 'py> ser::Serializer for &'a mut Converter<'py> {
    type Ok = Value<'py>;
    type Error = Failure;
    type SerializeSeq = Open<'a, 'py>;
    type SerializeTuple = Open<'a, 'py>;
    type SerializeMap = Open<'a, 'py>;
    type SerializeStruct = Open<'a, 'py>;
    type SerializeTupleStruct = Refused<'py>;
    type SerializeTupleVariant = Refused<'py>;
    type SerializeStructVariant = Refused<'py>;

    scalars! {
        serialize_bool: bool, serialize_char: char, serialize_bytes: &[u8],
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128, serialize_f32: f32, serialize_f64: f64,
    }

    fn serialize_str(self, text: &str) -> Result<Value<'py>, Failure> {
        Ok(self.string(text))
    }

    fn serialize_none(self) -> Result<Value<'py>, Failure> {
        Ok(self.py.None().into_bound(self.py))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value<'py>, Failure> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value<'py>, Failure> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Value<'py>, Failure> {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result<Value<'py>, Failure> {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<Value<'py>, Failure> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a, 'py>, Failure> {
        self.open()
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'a, 'py>, Failure> {
        self.open()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a, 'py>, Failure> {
        self.open()
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Open<'a, 'py>, Failure> {
        self.open()
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<Refused<'py>, Failure> {
        no_row_has(name)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Result<Value<'py>, Failure> {
        no_row_has(name)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Refused<'py>, Failure> {
        no_row_has(name)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Refused<'py>, Failure> {
        no_row_has(name)
    }
}

impl<'py> ser::SerializeSeq for Open<'_, 'py> {
    type Ok = Value<'py>;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        self.push(value)
    }

    fn end(self) -> Result<Value<'py>, Failure> {
        self.into_list()
    }
}

impl<'py> ser::SerializeTuple for Open<'_, 'py> {
    type Ok = Value<'py>;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        self.push(value)
    }

    fn end(self) -> Result<Value<'py>, Failure> {
        self.into_list()
    }
}

impl<'py> ser::SerializeMap for Open<'_, 'py> {
    type Ok = Value<'py>;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, name: &T) -> Result<(), Failure> {
        let name = name.serialize(&mut *self.converter)?;
        self.converter.names.push(name);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        self.push(value)
    }

    fn end(self) -> Result<Value<'py>, Failure> {
        self.into_fields()
    }
}

impl<'py> ser::SerializeStruct for Open<'_, 'py> {
    type Ok = Value<'py>;
    type Error = Failure;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &str,
        value: &T,
    ) -> Result<(), Failure> {
        ser::SerializeMap::serialize_entry(self, name, value)
    }

    fn end(self) -> Result<Value<'py>, Failure> {
        self.into_fields()
    }
}
