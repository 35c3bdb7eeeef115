//! Objects and scopes. Writes can be undone, which lets each arm of a branch start from the same state.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Library, Value, is_same_text};
use crate::ir::{At, Class, Function};

pub type Id = u32;

#[derive(Clone, Copy, Debug)]
pub enum Kind<'p> {
    Scope {
        parent: Option<Id>,
    },
    /// A Python module, whose variables are its members. A package has the folder of its submodules.
    Module {
        folder: Option<&'p str>,
    },
    /// A JavaScript object or a Python dictionary.
    Record {
        at: At,
    },
    /// JavaScript's `Map`.
    Map,
    List,
    Function {
        code: &'p Function<'p>,
        scope: Id,
        owner: Option<Id>,
    },
    /// While its body runs it is also a scope.
    Class {
        code: &'p Class<'p>,
        scope: Id,
        bases: &'p [Value<'p>],
    },
    Instance {
        class: Id,
        at: At,
    },
    /// A library that a bundler copied in.
    Inlined(&'p Library<'p>),
}

/// The cell of a list's items.
pub const ITEMS: &str = "<items>";
/// The cell of whatever was stored under a key that is not known.
pub const ANY_KEY: &str = "<any>";
/// The caller's texts among those keys.
pub const CHOSEN_KEYS: &str = "<keys>";

struct Object<'p> {
    kind: Kind<'p>,
    cells: Vec<(&'p str, Value<'p>)>,
    /// The [`mark`] of each cell's name. Most searches go through scopes that lack the name, and end here.
    marks: u64,
    /// Kept only for an object with many cells.
    index: Option<Box<FxHashMap<&'p str, usize>>>,
}

fn mark(name: &str) -> u64 {
    let [first, last] = [name.as_bytes().first(), name.as_bytes().last()].map(|byte| usize::from(*byte.unwrap_or(&0)));
    1 << ((name.len() * 11 + first * 5 + last) % 64)
}

impl Object<'_> {
    #[inline]
    fn position(&self, name: &str, mark: u64) -> Option<usize> {
        match &self.index {
            _ if self.marks & mark == 0 => None,
            Some(index) => index.get(name).copied(),
            None => self.cells.iter().position(|(known, _)| is_same_text(known, name)),
        }
    }
}

/// A cell, by its object and its position there.
pub type Cell = (Id, u32);

#[derive(Default)]
pub struct Heap<'p> {
    objects: Vec<Object<'p>>,
    /// Each write to an object that is older than the current arm, with the value that it replaced.
    trail: Vec<(Cell, Value<'p>)>,
    /// The first object of the current arm.
    first_new: Id,
    /// The emptied cells of scopes that were freed.
    spare: Vec<Vec<(&'p str, Value<'p>)>>,
    /// The reading of objects below this one is noted.
    watched_below: Id,
    reads: RefCell<Reads>,
}

/// What was read of each object.
pub type Reads = FxHashSet<(Id, Read)>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Read {
    Cell(u32),
    /// A member that it did not have, by the [`mark`] of the name.
    Missing(u8),
    Whole,
}

impl Read {
    fn missing(mark: u64) -> Self {
        Self::Missing(mark.trailing_zeros() as u8)
    }
}

#[derive(Clone, Copy)]
pub struct Mark {
    trail: usize,
    first_new: Id,
}

impl<'p> Heap<'p> {
    pub fn allocate(&mut self, kind: Kind<'p>) -> Id {
        let cells = matches!(kind, Kind::Scope { .. }).then(|| self.spare.pop()).flatten().unwrap_or_default();
        self.objects.push(Object { kind, cells, marks: 0, index: None });
        self.objects.len() as Id - 1
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Frees a scope in which nothing was made, so that nothing can refer to it.
    pub fn release(&mut self, scope: Id) {
        if scope as usize + 1 == self.objects.len()
            && scope >= self.first_new
            && let Some(Object { mut cells, .. }) = self.objects.pop()
        {
            cells.clear();
            self.spare.push(cells);
        }
    }

    pub fn kind(&self, id: Id) -> Kind<'p> {
        self.objects.get(id as usize).map_or(Kind::Map, |object| object.kind)
    }

    pub fn set_kind(&mut self, id: Id, kind: Kind<'p>) {
        if let Some(object) = self.objects.get_mut(id as usize) {
            object.kind = kind;
        }
    }

    pub fn get(&self, id: Id, name: &str) -> Value<'p> {
        let Some(object) = self.objects.get(id as usize) else { return Value::NONE };
        let mark = mark(name);
        match object.position(name, mark) {
            Some(position) => self.cell(id, object, position),
            None if matches!(object.kind, Kind::Scope { .. } | Kind::Class { .. }) => Value::NONE,
            None => {
                self.note_read(id, Read::missing(mark));
                Value::NONE
            }
        }
    }

    /// The nearest variable of this name, and the scope that has it.
    pub fn variable(&self, mut scope: Id, name: &str) -> Option<(Id, Value<'p>)> {
        let mark = mark(name);
        loop {
            let object = self.objects.get(scope as usize)?;
            let value = object.position(name, mark).map_or(Value::NONE, |position| self.cell(scope, object, position));
            scope = match object.kind {
                _ if !value.is_none() => return Some((scope, value)),
                Kind::Scope { parent } => parent?,
                Kind::Class { scope, .. } => scope,
                _ => {
                    self.note_read(scope, Read::missing(mark));
                    return None;
                }
            };
        }
    }

    fn cell(&self, id: Id, object: &Object<'p>, position: usize) -> Value<'p> {
        self.note_read(id, Read::Cell(position as u32));
        object.cells[position].1
    }

    #[inline]
    fn note_read(&self, id: Id, read: Read) {
        if id < self.watched_below {
            self.reads.borrow_mut().insert((id, read));
        }
    }

    /// Starts to note what is read of the objects that there are now.
    pub fn watch(&mut self) {
        self.watched_below = self.objects.len() as Id;
    }

    pub fn end_watch(&mut self) -> Reads {
        self.watched_below = 0;
        self.reads.take()
    }

    pub fn was_read(&self, (id, position): Cell, reads: &Reads) -> bool {
        let missing = self.cells(id).get(position as usize).map(|(name, _)| Read::missing(mark(name)));
        [Read::Cell(position), Read::Whole].into_iter().chain(missing).any(|read| reads.contains(&(id, read)))
    }

    /// The members that the program itself named, in order.
    pub fn members(&self, id: Id) -> Vec<(&'p str, Value<'p>)> {
        self.note_read(id, Read::Whole);
        self.cells(id).iter().copied().filter(|(name, value)| !value.is_none() && !name.starts_with('<')).collect()
    }

    pub fn cells(&self, id: Id) -> &[(&'p str, Value<'p>)] {
        self.objects.get(id as usize).map_or(&[], |object| &object.cells)
    }

    pub fn set(&mut self, id: Id, name: &'p str, value: Value<'p>) {
        const LONGEST_SEARCH: usize = 16;
        let Some(object) = self.objects.get_mut(id as usize) else { return };
        let mark = mark(name);
        let position = object.position(name, mark).unwrap_or_else(|| {
            // Most lists never get a second cell.
            object.cells.reserve_exact(usize::from(object.cells.is_empty() && name == ITEMS));
            object.cells.push((name, Value::NONE));
            object.marks |= mark;
            match &mut object.index {
                Some(index) => _ = index.insert(name, object.cells.len() - 1),
                None if object.cells.len() > LONGEST_SEARCH => {
                    object.index = Some(Box::new(object.cells.iter().map(|(name, _)| *name).zip(0..).collect()))
                }
                None => {}
            }
            object.cells.len() - 1
        });
        self.write((id, position as u32), value);
    }

    pub fn read(&self, (id, position): Cell) -> Value<'p> {
        self.objects.get(id as usize).and_then(|it| it.cells.get(position as usize)).map_or(Value::NONE, |it| it.1)
    }

    pub fn write(&mut self, cell: Cell, value: Value<'p>) {
        let earlier = self.replace(cell, value);
        if cell.0 < self.first_new {
            self.trail.push((cell, earlier));
        }
    }

    fn replace(&mut self, (id, position): Cell, value: Value<'p>) -> Value<'p> {
        let slot = self.objects.get_mut(id as usize).and_then(|it| it.cells.get_mut(position as usize));
        slot.map_or(Value::NONE, |slot| std::mem::replace(&mut slot.1, value))
    }

    pub fn mark(&mut self) -> Mark {
        Mark { trail: self.trail.len(), first_new: std::mem::replace(&mut self.first_new, self.objects.len() as Id) }
    }

    /// Undoes the writes since a mark, and gives the last value of each cell, in the order of the cells.
    pub fn undo(&mut self, mark: Mark) -> Vec<(Cell, Value<'p>)> {
        let mut writes = Vec::with_capacity(self.trail.len().saturating_sub(mark.trail));
        while self.trail.len() > mark.trail
            && let Some((cell, earlier)) = self.trail.pop()
        {
            writes.push((cell, self.replace(cell, earlier)));
        }
        writes.sort_by_key(|(cell, _)| *cell);
        writes.dedup_by_key(|(cell, _)| *cell);
        self.first_new = mark.first_new;
        writes
    }
}
