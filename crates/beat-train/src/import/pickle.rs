//! Python's pickle format, read as plain data: a call or a class is recorded, and never run.

use std::collections::HashMap;

use super::{Result, refuse};

const MAX_ITEMS: usize = 1 << 20;

/// Items name each other by index, so that cycles and deep nesting need no recursion.
#[derive(Debug, Default)]
struct Item<'a> {
    integer: Option<i64>,
    /// A string, bytes, or the name of a class or function.
    text: &'a [u8],
    /// Elements, or keys and values in turn.
    entries: Vec<usize>,
    /// The callee and the arguments, of a call or a new object.
    call: Option<(usize, usize)>,
    state: Option<usize>,
}

/// A parsed pickle.
#[derive(Debug, Default)]
pub(super) struct Pickle<'a> {
    items: Vec<Item<'a>>,
    stack: Vec<usize>,
    marks: Vec<usize>,
    memo: HashMap<u64, usize>,
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn number(&mut self, len: usize) -> Option<u64> {
        Some(
            self.take(len)?
                .iter()
                .rev()
                .fold(0, |number, &byte| number << 8 | u64::from(byte)),
        )
    }

    fn counted(&mut self, len: usize) -> Option<&'a [u8]> {
        let count = self.number(len)?;
        self.take(count.try_into().ok()?)
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        self.take(self.0.iter().position(|&byte| byte == b'\n')? + 1)?
            .strip_suffix(b"\n")
    }
}

impl<'a> Pickle<'a> {
    /// Reads the binary protocols, 2 to 4.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (mut pickle, mut input) = (Self::default(), Input(bytes));
        for _ in 0..MAX_ITEMS {
            let at = bytes.len() - input.0.len();
            match input.take(1) {
                Some(b".") if !pickle.stack.is_empty() => return Ok(pickle),
                Some(&[opcode]) if pickle.step(opcode, &mut input).is_some() => {}
                _ => return refuse(format!("the pickle is damaged or cut off at byte {at}")),
            }
        }
        refuse(format!("the pickle has over {MAX_ITEMS} parts"))
    }

    fn step(&mut self, opcode: u8, input: &mut Input<'a>) -> Option<()> {
        let text = |text| Item {
            text,
            ..Item::default()
        };
        let integer = |integer| Item {
            integer: Some(integer),
            ..Item::default()
        };
        let sequence = |entries| Item {
            entries,
            ..Item::default()
        };
        let item = match opcode {
            b'N' | b')' | b']' | b'}' | 0x8f => Item::default(),
            0x88 | 0x89 => integer((opcode == 0x88).into()),
            b'K' => integer(input.number(1)? as i64),
            b'M' => integer(input.number(2)? as i64),
            b'J' => integer((input.number(4)? as i32).into()),
            b'G' => text(input.take(8)?),
            // Python 2 wrote some shapes as long integers, none of them large or negative.
            0x8a => integer(input.number(1).and_then(|len| input.number(len as usize))? as i64),
            b'U' | b'C' | 0x8c => text(input.counted(1)?),
            b'T' | b'B' | b'X' => text(input.counted(4)?),
            b'c' => text(input.line().and_then(|_module| input.line())?),
            0x93 => text(self.pop(2).map(|parts| self.items[parts[1]].text)?),
            0x85..=0x87 => sequence(self.pop(usize::from(opcode - 0x84))?),
            b't' => sequence(self.pop_to_mark()?),
            b'R' | 0x81 => Item {
                call: self.pop(2).map(|parts| Some((parts[0], parts[1])))?,
                ..Item::default()
            },
            _ => return self.rearrange(opcode, input),
        };
        self.stack.push(self.items.len());
        self.items.push(item);
        Some(())
    }

    /// The opcodes that make no new item.
    fn rearrange(&mut self, opcode: u8, input: &mut Input<'a>) -> Option<()> {
        let key_len = if matches!(opcode, b'q' | b'h') { 1 } else { 4 };
        match opcode {
            0x80 => _ = input.take(1)?,
            0x95 => _ = input.take(8)?,
            // A persistent id stands for itself.
            b'Q' => {}
            b'(' => self.marks.push(self.stack.len()),
            b'q' | b'r' => {
                _ = self
                    .memo
                    .insert(input.number(key_len)?, *self.stack.last()?)
            }
            0x94 => {
                _ = self
                    .memo
                    .insert(self.memo.len() as u64, *self.stack.last()?)
            }
            b'h' | b'j' => self.stack.push(*self.memo.get(&input.number(key_len)?)?),
            b'b' => {
                let state = self.stack.pop();
                self.items[*self.stack.last()?].state = state;
            }
            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let entries = match opcode {
                    b'a' => self.pop(1)?,
                    b's' => self.pop(2)?,
                    _ => self.pop_to_mark()?,
                };
                self.items[*self.stack.last()?].entries.extend(entries);
            }
            _ => return None,
        }
        Some(())
    }

    fn pop(&mut self, count: usize) -> Option<Vec<usize>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_to_mark(&mut self) -> Option<Vec<usize>> {
        let mark = self.marks.pop()?;
        self.pop(self.stack.len().checked_sub(mark)?)
    }

    pub fn root(&self) -> Value<'_> {
        Value {
            items: &self.items,
            item: &self.items[self.stack[self.stack.len() - 1]],
        }
    }
}

/// One item of a [`Pickle`].
#[derive(Debug, Clone, Copy)]
pub(super) struct Value<'a> {
    items: &'a [Item<'a>],
    item: &'a Item<'a>,
}

impl<'a> Value<'a> {
    fn other(self, index: usize) -> Self {
        Self {
            item: &self.items[index],
            ..self
        }
    }

    pub fn size(self) -> Option<usize> {
        self.item.integer?.try_into().ok()
    }

    pub fn sizes(self) -> Option<Vec<usize>> {
        self.elements().map(Self::size).collect()
    }

    pub fn text(self) -> &'a [u8] {
        self.item.text
    }

    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.item
            .entries
            .iter()
            .map(move |&index| self.other(index))
    }

    pub fn element(self, index: usize) -> Option<Self> {
        self.elements().nth(index)
    }

    /// Whether this was made by the class or function of this name.
    pub fn is(self, name: &str) -> bool {
        self.item
            .call
            .is_some_and(|(callee, _)| self.other(callee).text() == name.as_bytes())
    }

    pub fn argument(self, index: usize) -> Option<Self> {
        self.other(self.item.call?.1).element(index)
    }

    pub fn state(self) -> Option<Self> {
        Some(self.other(self.item.state?))
    }

    /// A dictionary's entry, or an object's attribute.
    pub fn get(self, key: &str) -> Option<Self> {
        let pairs = [Some(self), self.state()]
            .into_iter()
            .flatten()
            .flat_map(|value| value.item.entries.as_chunks().0);
        pairs.copied().find_map(|[name, value]| {
            (self.other(name).text() == key.as_bytes()).then(|| self.other(value))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_call_is_only_recorded() {
        let pickle =
            Pickle::parse(b"\x80\x02cbuiltins\nprint\nq\x00U\x02hi\x85R}U\x01nM\x01\x01sb.")
                .unwrap();
        let call = pickle.root();
        assert!(call.is("print"));
        assert_eq!(call.argument(0).unwrap().text(), b"hi");
        assert_eq!(call.get("n").unwrap().size(), Some(257));
    }

    proptest! {
        #[test]
        fn any_opcodes_parse_or_are_refused(bytes in prop::collection::vec(prop::sample::select(&b"N]}K(qhbaseutR\x00\x01\x85\x86\x93\x94"[..]), 0..12)) {
            match Pickle::parse(&[b"]]]", &bytes[..], b"."].concat()) {
                Ok(pickle) => prop_assert!(pickle.root().get("absent").is_none()),
                Err(error) => prop_assert!(error.to_string().contains("damaged")),
            }
        }
    }
}
