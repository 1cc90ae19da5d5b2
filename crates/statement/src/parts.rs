//! A large state is stored in parts, so that a commit encodes and writes only those that changed.
//!
//! A state keeps whatever a party can make large in a [`Part`], and whatever it can make long in a
//! [`List`]. [`split`] then gives a small root that names each part by its hash, and [`join`] reads
//! them back. The bytes follow from the value alone. In JSON both types are transparent.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    fmt, io, mem,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned},
};
use serde_bytes::Bytes;

use crate::{Digest, Error, Memo, codec, json};

/// Anything smaller stays in what holds it, so an ordinary session is one row.
const PART_BYTES: usize = 4 << 10;

/// The items of a [`List`] in one part.
const PAGE: usize = 64;

/// The memory of a string or a list that is empty, which its encoding hardly shows.
const ITEM_BYTES: usize = 24;

/// The parts of one value, each with an estimate of the memory that it takes once it is read.
pub type Manifest = BTreeMap<Digest, usize>;

/// The parts that a part holds, and last that part itself.
type Stored = Memo<Arc<[(Digest, usize)]>>;

/// serde hands no context to what it encodes, so that of one `split` or `join` is kept here.
#[derive(Default)]
struct Context {
    /// The parts that the store has.
    stored: Manifest,
    /// Those that have been met so far.
    met: Vec<(Digest, usize)>,
    /// In a `split` those to be written, and in a `join` those that have been read.
    bytes: HashMap<Digest, Arc<[u8]>>,
    /// The items that have been encoded, and that are in no part.
    items: usize,
}

thread_local! {
    static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) };
}

fn context<T>(look: impl FnOnce(&mut Context) -> T) -> Option<T> {
    CONTEXT.with_borrow_mut(|it| it.as_mut().map(look))
}

fn within<T>(context: Context, work: impl FnOnce() -> T) -> (T, Context) {
    CONTEXT.set(Some(context));
    (work(), CONTEXT.take().unwrap_or_default())
}

pub struct Split {
    pub root: Vec<u8>,
    pub parts: Manifest,
    /// Those that were not stored yet.
    pub new: HashMap<Digest, Arc<[u8]>>,
    /// An estimate for the whole value.
    pub memory: usize,
}

/// `stored` is the manifest of the value as it was stored last.
pub fn split(value: &impl Serialize, stored: &Manifest) -> Split {
    let context = Context {
        stored: stored.clone(),
        ..Context::default()
    };
    let (root, context) = within(context, || encode(value));
    let parts = Manifest::from_iter(context.met);
    Split {
        memory: memory(&root, context.items) + parts.values().sum::<usize>(),
        root,
        parts,
        new: context.bytes,
    }
}

/// `bytes` has each part of `stored`. `name` names the thing in the error.
pub fn join<T: DeserializeOwned>(
    name: &'static str,
    root: &[u8],
    stored: &Manifest,
    bytes: HashMap<Digest, Arc<[u8]>>,
) -> Result<T, Error> {
    let context = Context {
        stored: stored.clone(),
        bytes,
        ..Context::default()
    };
    within(context, || codec::decode(name, root)).0
}

/// As [`codec::encode`], for what a state holds as bytes of its own. It counts in the estimate.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    struct Counted(Vec<u8>, usize);

    impl io::Write for Counted {
        fn write(&mut self, item: &[u8]) -> io::Result<usize> {
            self.1 += 1;
            self.0.write(item)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut output = Counted(Vec::with_capacity(512), 0);
    codec::encode_into(value, &mut output);
    context(|it| it.items += output.1);
    output.0
}

fn memory(bytes: &[u8], items: usize) -> usize {
    bytes.len() + items * ITEM_BYTES + json::typed_memory(bytes)
}

#[derive(Serialize, Deserialize)]
enum Form<'a> {
    #[serde(rename = "=", borrow)]
    Within(&'a Bytes),
    #[serde(rename = "#")]
    Apart(Digest),
}

/// Encodes one value that is kept apart if it has at least `least` bytes.
struct Storing<'a, T: ?Sized> {
    value: &'a T,
    stored: &'a Stored,
    least: usize,
}

impl<T: Serialize + ?Sized> Serialize for Storing<'_, T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let unchanged = self.stored.get().and_then(|all| {
            let &(digest, _) = all.last()?;
            let meet = |it: &mut Context| {
                it.stored
                    .contains_key(&digest)
                    .then(|| it.met.extend(&**all))
            };
            context(meet)?.map(|()| digest)
        });
        if let Some(digest) = unchanged {
            return Form::Apart(digest).serialize(output);
        }
        let before = context(|it| (it.met.len(), it.items));
        let bytes = encode(&self.value);
        let Some((met, items)) = before.filter(|_| bytes.len() >= self.least) else {
            return Form::Within(Bytes::new(&bytes)).serialize(output);
        };
        let digest = Digest::of_bytes(&bytes);
        context(|it| {
            let own = mem::replace(&mut it.items, items) - items;
            it.met.push((digest, memory(&bytes, own)));
            self.stored.get_or_init(|| it.met[met..].into());
            if !it.stored.contains_key(&digest) {
                it.bytes.insert(digest, bytes.into());
            }
        });
        Form::Apart(digest).serialize(output)
    }
}

/// What a [`Storing`] wrote.
struct Loaded<T>(T, Stored);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Loaded<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let decode = |bytes: &[u8]| codec::decode("part", bytes).map_err(de::Error::custom);
        let (digest, stored) = match Form::deserialize(input)? {
            Form::Within(bytes) => return Ok(Self(decode(bytes)?, Stored::default())),
            Form::Apart(digest) => (digest, Stored::default()),
        };
        let find = |it: &mut Context| {
            Some((
                it.bytes.get(&digest)?.clone(),
                *it.stored.get(&digest)?,
                it.met.len(),
            ))
        };
        let missing = || de::Error::custom("one of its parts is missing");
        let (bytes, memory, met) = context(find).flatten().ok_or_else(missing)?;
        let value = decode(&bytes)?;
        context(|it| {
            it.met.push((digest, memory));
            stored.get_or_init(|| it.met[met..].into());
        });
        Ok(Self(value, stored))
    }
}

/// A value that is stored apart if it is large. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Part<T>(Arc<(T, Stored)>);

impl<T> From<T> for Part<T> {
    fn from(value: T) -> Self {
        Self((value, Stored::default()).into())
    }
}

impl<T> Deref for Part<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

/// The next commit then encodes it anew.
impl<T: Clone> DerefMut for Part<T> {
    fn deref_mut(&mut self) -> &mut T {
        let (value, stored) = Arc::make_mut(&mut self.0);
        stored.forget();
        value
    }
}

impl<T: fmt::Debug> fmt::Debug for Part<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: Serialize> Serialize for Part<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let ((value, stored), least) = (&*self.0, PART_BYTES);
        match output.is_human_readable() {
            true => value.serialize(output),
            false => Storing {
                value,
                stored,
                least,
            }
            .serialize(output),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match input.is_human_readable() {
            true => T::deserialize(input).map(Self::from),
            false => Loaded::deserialize(input).map(|Loaded(it, stored)| Self((it, stored).into())),
        }
    }
}

/// Items that are stored a page at a time.
#[derive(Clone)]
pub struct List<T> {
    items: Vec<T>,
    /// Shared with clones, since it is a clone that gets encoded.
    pages: Vec<Arc<Stored>>,
}

impl<T> List<T> {
    pub fn push(&mut self, item: T) {
        self.items.push(item);
        self.changed_from(self.items.len() - 1);
    }

    pub fn truncate(&mut self, length: usize) {
        if length < self.items.len() {
            self.items.truncate(length);
            self.changed_from(length);
        }
    }

    /// The item at `place`, whose page the next commit then encodes anew.
    pub fn change(&mut self, place: usize) -> Option<&mut T> {
        *self.pages.get_mut(place / PAGE)? = Arc::default();
        self.items.get_mut(place)
    }

    /// As [`Self::change`], for the first item that `is_meant`.
    pub fn change_first(&mut self, is_meant: impl FnMut(&T) -> bool) -> Option<&mut T> {
        self.change(self.iter().position(is_meant)?)
    }

    fn changed_from(&mut self, place: usize) {
        self.pages.truncate(place / PAGE);
        self.pages
            .resize_with(self.items.len().div_ceil(PAGE), Arc::default);
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            pages: Vec::new(),
        }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> Extend<T> for List<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}

impl<T: Serialize> Serialize for List<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        if output.is_human_readable() {
            return self.items.serialize(output);
        }
        let pages = self.items.chunks(PAGE).zip(&self.pages);
        output.collect_seq(pages.map(|(value, stored)| {
            // However small its items are, a long list must not be encoded whole at each commit.
            let least = if value.len() == PAGE { 0 } else { PART_BYTES };
            Storing {
                value,
                stored,
                least,
            }
        }))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut list = Self::default();
        if input.is_human_readable() {
            list.extend(Vec::deserialize(input)?);
            return Ok(list);
        }
        for Loaded(page, stored) in Vec::<Loaded<Vec<T>>>::deserialize(input)? {
            list.items.extend(page);
            list.pages.push(stored.into());
        }
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    type State = (Part<String>, List<Part<String>>);

    #[test]
    fn whatever_changes_the_stored_bytes_are_those_of_the_value_alone() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut state, mut stored) = (State::default(), Manifest::new());
        let (mut store, mut most) = (HashMap::new(), 0);
        for step in 0..600 {
            let length = [1, 1, 1, 1, 1, 1, 100, PART_BYTES][random.random_range(0..8)];
            let text = format!("{step:length$}");
            let place = random.random_range(0..=state.1.len());
            match random.random_range(0..100) {
                0 => state.1.truncate(place),
                1..5 => *state.0 = text,
                5..20 => state
                    .1
                    .change(place)
                    .into_iter()
                    .for_each(|it| it.push('!')),
                _ => state.1.push(text.into()),
            }
            let written = split(&state, &stored);
            store.extend(written.new);
            store.retain(|digest, _| written.parts.contains_key(digest));
            let fresh: State = serde_json::from_value(serde_json::json!(state)).unwrap();
            let whole = split(&fresh, &Manifest::new());
            assert_eq!((&whole.root, &whole.parts), (&written.root, &written.parts));
            assert!(whole.new == store && whole.memory == written.memory);
            (most, stored) = (state.1.len().max(most), written.parts);
            if step % 7 == 0 {
                state = join("state", &written.root, &stored, store.clone()).unwrap();
                assert_eq!(format!("{state:?}"), format!("{fresh:?}"));
            }
        }
        assert!(most > 2 * PAGE);
    }

    #[test]
    fn a_part_that_has_not_changed_is_not_even_encoded() {
        static ENCODED: std::sync::Mutex<usize> = std::sync::Mutex::new(0);
        #[derive(Clone, Deserialize)]
        struct Item;
        impl Serialize for Item {
            fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                *ENCODED.lock().unwrap() += 1;
                output.serialize_unit()
            }
        }
        let mut list = List::default();
        list.extend((0..100 * PAGE).map(|_| Item));
        let first = split(&list.clone(), &Manifest::new());
        let mut read: List<Item> = join("list", &first.root, &first.parts, first.new).unwrap();
        *ENCODED.lock().unwrap() = 0;
        for list in [&mut list, &mut read] {
            list.push(Item);
            assert!(split(list, &first.parts).new.is_empty());
        }
        assert_eq!(*ENCODED.lock().unwrap(), 2);
    }

    #[test]
    fn a_missing_part_is_an_error() {
        let whole = split(&Part::from("x".repeat(PART_BYTES)), &Manifest::new());
        let read = join::<Part<String>>("state", &whole.root, &whole.parts, HashMap::new());
        assert!(read.unwrap_err().to_string().contains("missing"));
    }
}
