//! The blob's bytes: little-endian, unpadded, and with a count before every list.

use super::{
    ChannelEnableSave, DebugInfo, Error, ErrorKind, Frame, Interval, Layout, Location, Mapping,
    Object, RegisterFile, Save, SavePoint, Subroutine, Variable,
};

const MAGIC: u32 = 0xdead_d010;
const OCLOC_MAGIC: u32 = u32::from_le_bytes(*b"CTNI");
const ELF_MAGIC: u32 = u32::from_le_bytes(*b"\x7fELF");

/// Kinds 0 to 2. Kind 3 is memory.
const REGISTER_FILES: [RegisterFile; 3] =
    [RegisterFile::Address, RegisterFile::Flag, RegisterFile::Grf];
const KIND_MEMORY: u8 = 3;

/// The top bit of a memory location. The other 31 are a signed offset.
const ABSOLUTE: u32 = 1 << 31;
const CHANNEL_ENABLE_NOT_SAVED: u16 = 0xffff;

type Result<T> = std::result::Result<T, Error>;

impl DebugInfo {
    /// Decodes a blob, in time and memory that are linear in its size.
    ///
    /// If no layout fits, the error is that of the layout which got furthest.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let read = |layout| Reader { bytes, offset: 0, layout }.blob();
        [Layout::V2, Layout::V3].into_iter().fold(read(Layout::V1), |best, layout| {
            best.or_else(|best| {
                read(layout).map_err(|error| if error.offset > best.offset { error } else { best })
            })
        })
    }
}

fn error(offset: usize, kind: ErrorKind) -> Error {
    Error { offset, object: None, kind }
}

/// An integer as it is stored.
trait Field: Copy + Into<u32> {
    fn decode(bytes: &[u8]) -> Option<Self>;
}

macro_rules! fields {
    ($($integer:ty)*) => {$(
        impl Field for $integer {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_le_bytes)
            }
        }
    )*};
}
fields!(u8 u16 u32);

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
    layout: Layout,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.offset..]
    }

    fn field<T: Field>(&mut self, name: &'static str) -> Result<T> {
        let value = T::decode(self.rest());
        let value = value.ok_or_else(|| error(self.offset, ErrorKind::CutOff(name)))?;
        self.offset += size_of::<T>();
        Ok(value)
    }

    /// A byte that must be at most `last`.
    fn kind(&mut self, field: &'static str, last: u8) -> Result<u8> {
        match self.field(field)? {
            value if value <= last => Ok(value),
            value => Err(error(self.offset - 1, ErrorKind::UnknownKind { field, value })),
        }
    }

    /// A count of items that each take at least `least_size` bytes.
    fn count<Count: Field>(&mut self, items: &'static str, least_size: usize) -> Result<usize> {
        let offset = self.offset;
        let count: u32 = self.field::<Count>("a count")?.into();
        let remaining = self.rest().len();
        if count as usize > remaining / least_size {
            return Err(error(offset, ErrorKind::ImpossibleCount { items, count, remaining }));
        }
        Ok(count as usize)
    }

    fn list<Count: Field, T>(
        &mut self,
        items: &'static str,
        least_size: usize,
        read: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let count = self.count::<Count>(items, least_size)?;
        let mut list = Vec::with_capacity(count);
        for _ in 0..count {
            list.push(read(self)?);
        }
        Ok(list)
    }

    fn name(&mut self) -> Result<String> {
        let length = self.count::<u16>("bytes of a name", 1)?;
        let name = String::from_utf8_lossy(&self.rest()[..length]).into_owned();
        self.offset += length;
        Ok(name)
    }

    fn blob(mut self) -> Result<DebugInfo> {
        match self.field("the magic")? {
            MAGIC => {}
            OCLOC_MAGIC => return Err(error(0, ErrorKind::OclocDebugData)),
            ELF_MAGIC => return Err(error(0, ErrorKind::Elf)),
            magic => return Err(error(0, ErrorKind::WrongMagic(magic))),
        }
        let objects = self.list::<u16, _>("objects", 29, |reader| {
            let name = reader.name()?;
            reader.object(&name).map_err(|error| Error { object: Some(name), ..error })
        })?;
        match self.rest().len() {
            0 => Ok(DebugInfo { layout: self.layout, objects }),
            extra => Err(error(self.offset, ErrorKind::TrailingBytes(extra))),
        }
    }

    fn object(&mut self, name: &str) -> Result<Object> {
        Ok(Object {
            name: name.to_owned(),
            start: self.field("the object's start")?,
            offset_map: self.list::<u32, _>("offset map entries", 8, Self::mapping)?,
            index_map: self.list::<u32, _>("index map entries", 8, Self::mapping)?,
            variables: self.list::<u32, _>("variables", 4, |reader| {
                Ok(Variable { name: reader.name()?, intervals: reader.intervals()? })
            })?,
            subroutines: self.list::<u16, _>("subroutines", 12, Self::subroutine)?,
            frame: self.frame()?,
        })
    }

    fn mapping(&mut self) -> Result<Mapping> {
        Ok(Mapping { visa: self.field("a map")?, code_offset: self.field("a map")? })
    }

    fn subroutine(&mut self) -> Result<Subroutine> {
        Ok(Subroutine {
            name: self.name()?,
            first_index: self.field("a subroutine")?,
            last_index: self.field("a subroutine")?,
            return_address: self.intervals()?,
        })
    }

    fn intervals<Bound: Field>(&mut self) -> Result<Vec<Interval<Bound>>> {
        self.list::<u16, _>("intervals", 2 * size_of::<Bound>() + 6, |reader| {
            let (start, end) = (reader.field("an interval")?, reader.field("an interval")?);
            let declared =
                REGISTER_FILES[usize::from(reader.kind("virtual kind", KIND_MEMORY - 1)?)];
            let location = match reader.kind("physical kind", KIND_MEMORY)? {
                KIND_MEMORY => reader.memory()?,
                kind => reader.register(REGISTER_FILES[usize::from(kind)])?,
            };
            Ok(Interval { start, end, declared, location })
        })
    }

    fn register(&mut self, file: RegisterFile) -> Result<Location> {
        let (register, subregister) = (self.field("a location")?, self.field("a location")?);
        Ok(Location::Register { file, register, subregister })
    }

    fn memory(&mut self) -> Result<Location> {
        let bits: u32 = self.field("a location")?;
        Ok(Location::Memory {
            offset: (bits << 1).cast_signed() >> 1,
            absolute: bits & ABSOLUTE != 0,
        })
    }

    fn frame(&mut self) -> Result<Frame> {
        Ok(Frame {
            size: self.field("the frame size")?,
            frame_pointer: self.optional_intervals("frame pointer flag")?,
            caller_frame_pointer: self.optional_intervals("caller's frame pointer flag")?,
            return_address: self.optional_intervals("return address flag")?,
            channel_enable: if self.layout >= Layout::V3 { self.channel_enable()? } else { None },
            callee_saves: self.save_points::<u16>("callee save points")?,
            caller_saves: match self.layout {
                Layout::V1 => self.save_points::<u16>("caller save points")?,
                Layout::V2 | Layout::V3 => self.save_points::<u32>("caller save points")?,
            },
        })
    }

    fn optional_intervals(&mut self, flag: &'static str) -> Result<Option<Vec<Interval<u32>>>> {
        (self.kind(flag, 1)? == 1).then(|| self.intervals()).transpose()
    }

    fn channel_enable(&mut self) -> Result<Option<ChannelEnableSave>> {
        let frame_offset = self.field("the channel-enable save")?;
        let code_offset = self.field("the channel-enable save")?;
        let save = ChannelEnableSave { frame_offset, code_offset };
        Ok((frame_offset != CHANNEL_ENABLE_NOT_SAVED).then_some(save))
    }

    fn save_points<Count: Field>(&mut self, items: &'static str) -> Result<Vec<SavePoint>> {
        self.list::<Count, _>(items, 6, |reader| {
            let code_offset = reader.field("a save point")?;
            Ok(SavePoint { code_offset, saves: reader.list::<u16, _>("saves", 9, Self::save)? })
        })
    }

    fn save(&mut self) -> Result<Save> {
        Ok(Save {
            register_file_offset: self.field("a save")?,
            size: self.field("a save")?,
            location: match self.kind("in-register flag", 1)? {
                0 => self.memory()?,
                _ => self.register(RegisterFile::Grf)?,
            },
        })
    }
}
