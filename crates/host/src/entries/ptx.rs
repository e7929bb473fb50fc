//! Data in PTX, as LLVM writes it: each variable on a line, as bytes or as words.

use std::{collections::HashMap, rc::Rc};

use super::{Checked, Contents, LARGEST, MOST_POINTERS, Target};

/// No more than this is kept of what a pointer leads to.
const LARGEST_TARGET: usize = 4 << 10;

/// Such as `.global .align 8 .u64 name[2] = {5, generic(other)};`.
struct Variable<'a> {
    item_size: usize,
    len: usize,
    items: &'a str,
}

fn variable(line: &str) -> Option<(&str, Variable<'_>)> {
    let line = line
        .strip_prefix(".visible ")
        .unwrap_or(line)
        .strip_prefix(".global ")?
        .split(';')
        .next()?;
    let (head, items) = line.split_once('=').unwrap_or((line, ""));
    let mut words = head.split_whitespace().rev();
    let (name, bits) = (words.next()?, words.next()?.get(2..)?.parse::<usize>().ok()?);
    let (name, len) = name.split_once('[').unwrap_or((name, "1]"));
    let (len, items) =
        (len.strip_suffix(']')?.parse().ok()?, items.trim().trim_matches(['{', '}']));
    Some((name, Variable { item_size: (bits / 8).clamp(1, 8), len, items }))
}

impl<'a> Variable<'a> {
    fn size(&self) -> usize {
        self.len.saturating_mul(self.item_size)
    }

    /// Up to `limit` bytes, and the offset and the name of each symbol among them. Zeros at the end
    /// need not be written out.
    fn read(&self, limit: usize) -> (Vec<u8>, Vec<(usize, &'a str)>) {
        let (mut bytes, mut symbols) = (vec![0; self.size().min(limit)], Vec::new());
        let items = self.items.split(',').map(str::trim).filter(|item| !item.is_empty());
        for (index, (place, item)) in bytes.chunks_exact_mut(self.item_size).zip(items).enumerate()
        {
            match item.parse::<i128>() {
                Ok(number) => place.copy_from_slice(&number.to_le_bytes()[..self.item_size]),
                Err(_) => symbols.push((
                    index * self.item_size,
                    item.trim_start_matches("generic(").trim_end_matches(')'),
                )),
            }
        }
        (bytes, symbols)
    }
}

pub fn contents<'a>(ptx: &'a str, name: &str) -> Checked<Option<Contents<'a>>> {
    let variables: HashMap<_, _> = ptx.lines().filter_map(variable).collect();
    let Some(found) = variables.get(name) else { return Ok(None) };
    if found.size() > LARGEST {
        return Err("it is larger than 16 MiB".into());
    }
    let (bytes, symbols) = found.read(LARGEST);
    if symbols.len() > MOST_POINTERS {
        return Err("it has more than 65,536 pointers".into());
    }
    // Each is read once, however long its line is and however many pointers lead to it.
    let mut targets = HashMap::new();
    let pointer = |(offset, symbol): (usize, &'a str)| {
        let read = || {
            let bytes = variables.get(symbol).map(|target| target.read(LARGEST_TARGET).0);
            Rc::new(Target { symbol: Some(symbol), bytes: bytes.unwrap_or_default().into() })
        };
        (offset, targets.entry(symbol).or_insert_with(read).clone())
    };
    Ok(Some(Contents { bytes, pointers: symbols.into_iter().map(pointer).collect() }))
}
