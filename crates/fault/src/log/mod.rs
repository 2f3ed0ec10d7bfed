//! Logs of a fault: the debug agent's waves, and the messages of the runtime and the kernel.
//!
//! A log is read line by line, and only the waves that are being printed are held. Each process's
//! lines are told by their prefix. A line that begins nothing goes on from the line before, which
//! undoes wrapping.

mod block;
mod explain;
mod prefix;
mod scan;

use self::block::Part;
pub use self::block::{LoggedInstruction, LoggedWave, WaveInLog};
use self::explain::QUEUE_IDENTITY;
pub use self::explain::{Field, Message, Origin};
use self::prefix::Prefix;

/// The longest line that is looked at, once unwrapped.
pub const MOST_LINE_BYTES: usize = 64 << 10;
/// The most processes whose waves can be printed at the same time.
pub const MOST_PROCESSES: usize = 64;
/// How many messages can be printed at the same time, and how many lines one can take.
const MOST_OPEN_MESSAGES: usize = 8;
const MOST_MESSAGE_LINES: u64 = 32;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Something that a log has said in full.
#[derive(Clone, Debug)]
pub enum Record {
    /// The debug agent's block for a wave.
    Wave(Box<LoggedWave>),
    /// A message without a pc.
    Message(Message),
}

/// A wave whose block is being printed.
struct Block {
    prefix: Prefix,
    wave: LoggedWave,
    /// The last part, which the next line may add to.
    part: Option<Part>,
    text: String,
}

impl Block {
    fn begin(&mut self, part: Option<Part>, text: &str) {
        if let Some(finished) = std::mem::replace(&mut self.part, part) {
            self.wave.read(finished, &self.text);
        }
        self.text.clear();
        self.text.push_str(text);
    }

    /// Takes in a line that is complete in itself, and tells whether it is one.
    fn read_whole_line(&mut self, line: &str) -> bool {
        // Registers that are wrapped within their padding leave a piece with nothing but spaces.
        let is_padding = self.part == Some(Part::Registers) && line.len() > 1;
        let is_blank = line.trim_ascii().is_empty() && !is_padding;
        if is_blank || self.part == Some(Part::LoadedAt) && self.text.contains(']') {
            self.begin(None, "");
        }
        is_blank || self.part.is_none() && self.wave.read_excerpt(line)
    }

    fn finish(mut self) -> Record {
        self.begin(None, "");
        Record::Wave(self.wave.into())
    }
}

/// A message that the next lines may add to.
struct OpenMessage {
    origin: Origin,
    line_number: u64,
    /// Its first line up to the words that mark it, which holds its prefix.
    lead: String,
    /// Whether it began a few lines after a message about a fault.
    follows_fault: bool,
    /// Its lines without their prefixes, each ended by a line feed.
    text: String,
}

/// Turns lines into records.
#[derive(Default)]
pub struct Reader {
    blocks: Vec<Block>,
    messages: Vec<OpenMessage>,
    /// The block that the line before belonged to.
    previous: Option<usize>,
    /// The last line that meant nothing by itself.
    unknown_line: String,
    line_number: u64,
    records: Vec<Record>,
}

impl Reader {
    /// Takes in a line without its end, and gives the records that are now complete.
    pub fn line(&mut self, line: &str) -> impl Iterator<Item = Record> {
        self.line_number += 1;
        let line = &line[..line.floor_char_boundary(MOST_LINE_BYTES)];
        self.previous = self.read(&scan::without_colours(line.trim_start_matches(BYTE_ORDER_MARK)));
        let is_old = |open: &OpenMessage| open.line_number + MOST_MESSAGE_LINES < self.line_number;
        if self.messages.len() > MOST_OPEN_MESSAGES || self.messages.first().is_some_and(is_old) {
            self.records.extend(self.messages.remove(0).finish());
        }
        self.records.drain(..)
    }

    /// The records that the end of the log completes.
    pub fn finish(self) -> impl Iterator<Item = Record> {
        let messages = self.messages.into_iter().filter_map(OpenMessage::finish);
        messages.chain(self.blocks.into_iter().map(Block::finish))
    }

    /// Gives the block that the line belongs to.
    fn read(&mut self, line: &str) -> Option<usize> {
        let owners = self.blocks.iter().enumerate();
        let owners = owners.filter_map(|(index, block)| Some((index, block.prefix.strip(line)?)));
        let owner = owners.min_by_key(|(_, rest)| rest.len());
        if let Some((index, rest)) = owner
            && let Some(part) = Part::of(rest.trim_ascii_start())
        {
            self.blocks[index].begin(Some(part), rest);
            return Some(index);
        }
        if let Some(start) = block::header_start(line) {
            return Some(self.begin_block(Prefix::new(&line[..start]), &line[start..]));
        }
        if let Some((origin, mark)) = Origin::of(line).filter(|_| !self.continues_launch(line)) {
            self.begin_message(origin, &line[..mark], format!("{line}\n"));
            return None;
        }
        if let Some((index, rest)) = owner {
            if rest.trim_ascii_start().starts_with("End of disassembly") {
                self.records.push(self.blocks.remove(index).finish());
                return None;
            }
            if self.blocks[index].read_whole_line(rest) {
                return Some(index);
            }
        }
        let continued = match (owner, self.previous) {
            (Some((index, rest)), _) if self.blocks[index].prefix.len() > 0 => {
                Some((index, rest.strip_prefix(' ').unwrap_or(rest)))
            }
            (_, Some(index)) => Some((index, line)),
            _ => None,
        };
        if let Some((index, rest)) = continued
            && let block @ Block { part: Some(_), .. } = &mut self.blocks[index]
        {
            if block.text.len() < MOST_LINE_BYTES {
                block.text.push_str(rest);
            }
            return Some(index);
        }
        self.read_other(line);
        None
    }

    fn begin_block(&mut self, prefix: Prefix, header: &str) -> usize {
        let unfinished = self.blocks.iter().position(|block| block.prefix.key == prefix.key);
        if let Some(index) = unfinished.or((self.blocks.len() == MOST_PROCESSES).then_some(0)) {
            self.records.push(self.blocks.remove(index).finish());
        }
        // What a process said before its waves is complete, and may bear on them.
        self.records.extend(self.messages.drain(..).filter_map(OpenMessage::finish));
        let mut wave = LoggedWave::default();
        wave.process.clone_from(&prefix.key);
        self.blocks.push(Block { prefix, wave, part: Some(Part::Header), text: header.to_owned() });
        self.blocks.len() - 1
    }

    fn begin_message(&mut self, origin: Origin, lead: &str, text: String) {
        self.messages.push(OpenMessage {
            origin,
            line_number: self.line_number,
            lead: lead.to_owned(),
            follows_fault: self.messages.last().is_some_and(|last| last.origin != Origin::Launch),
            text,
        });
    }

    /// The index of the message that a line would add to, and the bytes of their common prefix.
    fn nearest_message(&self, line: &str) -> Option<(usize, usize)> {
        let shared = self.messages.iter().map(|open| prefix::shared(&open.lead, line));
        shared.enumerate().max_by_key(|&(_, shared)| shared)
    }

    /// Whether a line describes the queue of the kernel that was just named.
    fn continues_launch(&self, line: &str) -> bool {
        let lacks_queue = |(index, _)| {
            let OpenMessage { origin, text, .. } = &self.messages[index];
            *origin == Origin::Launch && !text.contains(QUEUE_IDENTITY)
        };
        line.contains(QUEUE_IDENTITY) && self.nearest_message(line).is_some_and(lacks_queue)
    }

    /// A line that begins nothing: the rest of a message, the second half of its first line, or noise.
    fn read_other(&mut self, line: &str) {
        let mut before = std::mem::take(&mut self.unknown_line);
        if let Some(origin) = Origin::across(&before, line) {
            let rest = &line[prefix::shared(&before, line)..];
            return self.begin_message(origin, &before, format!("{before}\n{rest}\n"));
        }
        line.clone_into(&mut before);
        self.unknown_line = before;
        if let Some((index, shared)) = self.nearest_message(line) {
            self.messages[index].text.extend([&line[shared..], "\n"]);
        }
    }
}

impl OpenMessage {
    fn finish(self) -> Option<Record> {
        let message = Message::read(self.origin, self.line_number, &self.text);
        message.tells_of_fault(self.follows_fault).then_some(Record::Message(message))
    }
}
