//! The notation `{"family":"normal","mean":0,"sd":1}`, through the checked constructors.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::{Entry, FamilyName, List, Value, check_depth};
use crate::{Distribution, Family};

impl Serialize for Distribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let arguments = self.arguments();
        let mut map = serializer.serialize_map(Some(arguments.len() + 1))?;
        map.serialize_entry("family", self.name())?;
        arguments.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        map.end()
    }
}

/// A number, which JSON holds as text if it is infinite, as the logarithm of a probability may be.
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(x) => Number(*x).serialize(serializer),
            Self::Vector(entries) => serializer.collect_seq(entries.iter().map(|&x| Number(x))),
            Self::Matrix(rows) => rows.serialize(serializer),
            Self::Distributions(members) => members.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Distribution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match (EntryAt { depth: 0 }).deserialize(deserializer)? {
            Entry::Distribution(member) => Ok(member),
            Entry::Value(_) => {
                Err(de::Error::custom("expected a distribution, such as \"normal(0, 1)\""))
            }
        }
    }
}

/// Text that is borrowed from the input where it can be.
#[derive(Deserialize)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads whatever stands inside `depth` lists.
#[derive(Clone, Copy)]
struct EntryAt {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for EntryAt {
    type Value = Entry;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Entry, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for EntryAt {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a distribution, a number or a list")
    }

    fn visit_f64<E: de::Error>(self, x: f64) -> Result<Entry, E> {
        Ok(Entry::Value(Value::Number(x)))
    }

    fn visit_i64<E: de::Error>(self, x: i64) -> Result<Entry, E> {
        self.visit_f64(x as f64)
    }

    fn visit_u64<E: de::Error>(self, x: u64) -> Result<Entry, E> {
        self.visit_f64(x as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Entry, E> {
        match text.parse() {
            Ok(x) => self.visit_f64(x),
            Err(_) => super::text::read(text).map(Entry::Distribution).map_err(E::custom),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Entry, A::Error> {
        let (inner, mut list) = (Self { depth: self.depth + 1 }, List::new());
        check_depth(inner.depth).map_err(de::Error::custom)?;
        while let Some(entry) = entries.next_element_seed(inner)? {
            list.push(entry).map_err(de::Error::custom)?;
        }
        Ok(Entry::Value(list.0))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Entry, A::Error> {
        // `family` may come last, so the names are checked at the end.
        let (mut family, mut values) = (None, SmallVec::<[_; 4]>::new());
        while let Some(Name(name)) = entries.next_key()? {
            if name == "family" {
                let found = FamilyName::find(&entries.next_value::<Name<'_>>()?.0);
                if family.replace(found.map_err(de::Error::custom)?).is_some() {
                    return Err(de::Error::duplicate_field("family"));
                }
                continue;
            }
            match entries.next_value_seed(self)? {
                Entry::Value(value) => values.push((name, value)),
                Entry::Distribution(_) => {
                    return Err(de::Error::custom(format!("`{name}` must be a number or a list")));
                }
            }
        }
        let family = family.ok_or_else(|| de::Error::missing_field("family"))?;
        let named = values
            .iter_mut()
            .map(|(name, value)| (&**name, std::mem::replace(value, Value::Number(0.0))));
        family.build(named).map(Entry::Distribution).map_err(de::Error::custom)
    }
}

/// Gives a family the notation of [`Distribution`].
macro_rules! through_distribution {
    ($type:ident) => {
        impl serde::Serialize for crate::$type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Distribution::$type(Clone::clone(self)).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for crate::$type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Distribution::deserialize(deserializer)?
                    .try_into()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use through_distribution;
