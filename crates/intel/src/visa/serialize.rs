//! The parts of a blob whose serialized form is not just their fields.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{Layout, Location, Mapping, PcState, RegisterFile, Save};

/// Writes a record with these keys and values.
macro_rules! record {
    ($serializer:expr, $name:literal, $($key:literal: $value:expr),+ $(,)?) => {{
        let mut record = $serializer.serialize_struct($name, [$($key),+].len())?;
        $(record.serialize_field($key, &$value)?;)+
        record.end()
    }};
}

impl Serialize for Layout {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(*self as u8)
    }
}

impl Serialize for Mapping {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.visa, self.code_offset).serialize(serializer)
    }
}

impl Serialize for RegisterFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Register { file, register, subregister } => record!(serializer, "Location",
                "kind": file, "register": register, "subregister": subregister),
            Self::Memory { offset, absolute } => record!(serializer, "Location",
                "kind": "memory", "offset": offset, "absolute": absolute),
        }
    }
}

impl Serialize for Save {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        record!(serializer, "Save",
            "register": self.register(),
            "register_file_offset": self.register_file_offset,
            "size": self.size,
            "location": self.location,
        )
    }
}

impl Serialize for PcState<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        record!(serializer, "PcState",
            "name": self.object.name,
            "start": self.object.start,
            "offset": self.code_offset,
            "visa_index": self.visa_index,
            "subroutine": self.subroutine.map(|subroutine| &subroutine.name),
            "variables": self.variables,
            "spills": self.spills().collect::<Vec<_>>(),
            "frame_pointer": self.frame_pointer,
            "caller_frame_pointer": self.caller_frame_pointer,
            "return_address": self.return_address,
            "channel_enable": self.channel_enable,
            "callee_saves": self.callee_saves,
            "caller_saves": self.caller_saves,
        )
    }
}
