//! Reading a policy file. A byte order mark and CRLF line endings are allowed, beyond the spec.

use std::{collections::HashSet, str::FromStr};

use super::{Definition, Policy, Witness};
use crate::{Error, LogKey, WitnessKey};

/// Bounds the work of reading and applying a policy. The spec asks for 32 of each kind.
const MAX_DEFINITIONS: usize = 256;

/// The name of the quorum that needs no cosignature.
const NONE: &str = "none";

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        if text.contains('+') && !text.trim().contains(char::is_whitespace) {
            return text.parse::<LogKey>().map(Self::from);
        }
        let mut reader = Reader::default();
        for (line, content) in (1..).zip(text.lines()) {
            reader
                .read(content)
                .map_err(|why| Error::Policy { line, why })?;
        }
        if !reader.has_quorum {
            let why = "it has no quorum line. To ask for no witness, add \"quorum none\"";
            return Err(Error::malformed("policy", why));
        }
        Ok(reader.policy)
    }
}

#[derive(Default)]
struct Reader {
    policy: Policy,
    has_quorum: bool,
    /// The definitions that are in a group. None may count twice.
    grouped: HashSet<usize>,
}

impl Reader {
    fn read(&mut self, line: &str) -> Result<(), String> {
        if let Some(control) = line.chars().find(|&c| c.is_ascii_control() && c != '\t') {
            return Err(format!("it has the control character {control:?}"));
        }
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        match words[..] {
            [] => {}
            [first, ..] if first.starts_with('#') => {}
            ["log", vkey] | ["log", vkey, _] => self.log(vkey)?,
            ["witness", name, vkey] => self.witness(name, vkey, None)?,
            ["witness", name, vkey, url] => self.witness(name, vkey, Some(url))?,
            ["group", name, threshold, _, ..] => self.group(name, threshold, &words[3..])?,
            ["quorum", name] => self.quorum(name)?,
            [keyword, ..] => {
                let form = match keyword {
                    "log" => "log <vkey> [<url>]",
                    "witness" => "witness <name> <vkey> [<url>]",
                    "group" => "group <name> all|any|<k> <name>...",
                    "quorum" => "quorum <name>|none",
                    _ => "log, witness, group, quorum or # at its start",
                };
                return Err(format!("expected {form}"));
            }
        }
        if self.policy.logs.len() + self.policy.definitions.len() > MAX_DEFINITIONS {
            return Err(format!(
                "a policy has at most {MAX_DEFINITIONS} logs, witnesses and groups"
            ));
        }
        Ok(())
    }

    fn log(&mut self, vkey: &str) -> Result<(), String> {
        let key = LogKey::from_str(vkey).map_err(|error| error.to_string())?;
        if let Some(twin) = self.policy.logs.iter().find(|it| it.public == key.public) {
            return Err(format!("the log {:?} already has this key", twin.origin()));
        }
        self.policy.logs.push(key);
        Ok(())
    }

    fn witness(&mut self, name: &str, vkey: &str, url: Option<&str>) -> Result<(), String> {
        let key = WitnessKey::from_str(vkey).map_err(|error| error.to_string())?;
        if let Some(twin) = self
            .policy
            .witnesses()
            .find(|it| it.key.public == key.public)
        {
            return Err(format!("the witness {:?} already has this key", twin.name));
        }
        let (name, url) = (name.to_owned(), url.map(str::to_owned));
        self.define(Definition::Witness(Box::new(Witness { name, key, url })))
    }

    fn group(&mut self, name: &str, threshold: &str, names: &[&str]) -> Result<(), String> {
        let count = names.len();
        let threshold = match (threshold, threshold.parse()) {
            ("any", _) => 1,
            ("all", _) => count,
            (_, Ok(k)) if (1..=count).contains(&k) => k,
            _ => {
                return Err(format!(
                    "expected all, any or a number from 1 to {count}, found {threshold:?}"
                ));
            }
        };
        let mut members = Vec::new();
        for member in names {
            let at = self.position(member)?;
            if !self.grouped.insert(at) {
                return Err(format!("{member:?} is already a member of a group"));
            }
            members.push(at);
        }
        let name = name.to_owned();
        self.define(Definition::Group {
            name,
            threshold,
            members,
        })
    }

    fn quorum(&mut self, name: &str) -> Result<(), String> {
        if std::mem::replace(&mut self.has_quorum, true) {
            return Err("a policy has only one quorum line".to_owned());
        }
        if name != NONE {
            self.policy.quorum = Some(self.position(name)?);
        }
        Ok(())
    }

    fn define(&mut self, definition: Definition) -> Result<(), String> {
        let name = definition.name();
        if name == NONE || self.position(name).is_ok() {
            return Err(format!("the name {name:?} is taken"));
        }
        self.policy.definitions.push(definition);
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize, String> {
        let mut names = self.policy.definitions.iter().map(Definition::name);
        let position = names.position(|defined| defined == name);
        position.ok_or_else(|| format!("{name:?} is no witness or group of an earlier line"))
    }
}
