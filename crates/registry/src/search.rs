//! What a record is found by, and what a search asks. Both speak in terms, so they cannot differ.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_reputation::{Attribute, Constraint, ScreeningRequest};
use serde::Serialize;

use crate::{
    name::{Name, folded},
    record::{AgentRecord, Capability, TERMS},
    registration::Registration,
    text::{asked, parts, stem, words},
    view::RegistryQuery,
};

/// Each term of a search is a cursor in the store.
const SEARCH_TERMS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Term {
    /// Every record has it.
    Any,
    /// The skeleton of a name that the agent holds, in use or not.
    Name(String),
    Capability(String),
    Tag(String),
    /// In the index and in a search, it is the word's stem.
    Word(String),
    Protocol(String),
    ModelProvider(String),
    Attribute(String, String),
    /// It states a number for this attribute. The number itself is checked in the record.
    Number(String),
}

fn attribute_terms(name: &str, attribute: &Attribute) -> Vec<Term> {
    let term = |value: &String| Term::Attribute(name.to_owned(), folded(value));
    match attribute {
        Attribute::Text(text) => vec![term(text)],
        Attribute::List(texts) => texts.iter().map(term).collect(),
        Attribute::Flag(flag) => vec![term(&flag.to_string())],
        Attribute::Number(_) => vec![Term::Number(name.to_owned())],
    }
}

impl Capability {
    fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = [&self.name, &self.description]
            .into_iter()
            .chain(&self.tags);
        texts.map(String::as_str)
    }

    /// Its name as one word, by which `bookHotel` finds `book_hotel`.
    fn joined_name(&self) -> String {
        words(&self.name).concat()
    }

    /// Of its own words, each whole and in its parts.
    pub(crate) fn stems(&self) -> BTreeSet<String> {
        let spelt = self.texts().flat_map(|it| [words(it), parts(it)]).flatten();
        let spelt = BTreeSet::from_iter(spelt.chain([self.joined_name()]));
        spelt.iter().map(|word| stem(word)).collect()
    }
}

impl AgentRecord {
    fn texts(&self) -> impl Iterator<Item = &str> {
        let own = [&self.title, &self.description]
            .into_iter()
            .chain(&self.tags);
        let of_offers = self.capabilities.iter().flat_map(Capability::texts);
        of_offers
            .chain(own.map(String::as_str))
            .chain(self.name.as_ref().map(Name::as_str))
    }

    /// With each word as it is spelt. The rules limit their number, so no stemmer has a say here.
    pub(crate) fn terms(&self) -> BTreeSet<Term> {
        let mut terms = BTreeSet::from([Term::Any]);
        for offer in &self.capabilities {
            terms.insert(Term::Capability(folded(&offer.name)));
            for (name, attribute) in &offer.attributes {
                terms.extend(attribute_terms(name, attribute));
            }
        }
        let of_offers = self.capabilities.iter().flat_map(|offer| &offer.tags);
        terms.extend(
            self.tags
                .iter()
                .chain(of_offers)
                .map(|tag| Term::Tag(folded(tag))),
        );
        terms.extend(self.texts().flat_map(words).map(Term::Word));
        terms.extend(self.protocols.keys().map(|it| Term::Protocol(folded(it))));
        let model = self.metadata.get("model_info").map(|it| it.to_value());
        let provider = model.as_ref().and_then(|model| model["provider"].as_str());
        terms.extend(provider.map(|it| Term::ModelProvider(folded(it))));
        terms
    }

    /// Its terms as the index has them. The parts of its words at most double the limit on those.
    fn indexed(&self) -> BTreeSet<Term> {
        let mut terms = self.terms();
        let joined = self.capabilities.iter().map(Capability::joined_name);
        for word in joined.chain(self.texts().flat_map(parts)) {
            if terms.len() == 2 * TERMS {
                break;
            }
            terms.insert(Term::Word(word));
        }
        let stemmed = |term| match term {
            Term::Word(word) => Term::Word(stem(&word)),
            other => other,
        };
        terms.into_iter().map(stemmed).collect()
    }
}

impl Registration {
    pub fn terms(&self) -> BTreeSet<Term> {
        let mut terms = match self.withdrawn {
            true => BTreeSet::new(),
            false => self.record.indexed(),
        };
        terms.extend(self.names.iter().map(|name| Term::Name(name.skeleton())));
        terms
    }
}

/// A record is found if it has every term, and then [`Search::admits`] it. The default finds all.
#[derive(Debug, Clone, Default)]
pub struct Search {
    terms: BTreeSet<Term>,
    name: Option<Name>,
    capability: Option<String>,
    /// The stems that one offer must have.
    task: BTreeSet<String>,
    constraints: BTreeMap<String, Constraint>,
}

impl Search {
    pub fn for_capability(capability: &str) -> Self {
        Self {
            terms: [Term::Capability(folded(capability))].into(),
            capability: Some(folded(capability)),
            ..Self::default()
        }
    }

    /// Records with one offer whose own words hold all those of `text`. `None` if it has no word,
    /// or more than a search may have.
    pub fn for_task(text: &str) -> Option<Self> {
        Self::for_capability(text).as_task()
    }

    /// Records that have this stem anywhere.
    pub(crate) fn for_stem(stem: &str) -> Self {
        Self {
            terms: [Term::Word(stem.into())].into(),
            ..Self::default()
        }
    }

    /// The name that an offer must have, in lower case.
    pub fn capability(&self) -> Option<&str> {
        self.capability.as_deref()
    }

    /// The same search, with its capability read as [`Self::for_task`] reads a text.
    pub fn as_task(&self) -> Option<Self> {
        let mut search = self.clone();
        let capability = search.capability.take()?;
        search.task = asked(&words(&capability));
        search.terms.remove(&Term::Capability(capability));
        search
            .terms
            .extend(search.task.iter().cloned().map(Term::Word));
        (!search.task.is_empty() && search.terms.len() <= SEARCH_TERMS).then_some(search)
    }

    pub fn for_name(name: Name) -> Self {
        Self::default().named(name)
    }

    fn named(mut self, name: Name) -> Self {
        self.terms.insert(Term::Name(name.skeleton()));
        let name = Some(name);
        Self { name, ..self }
    }

    /// A blank member asks nothing, as from a form.
    pub fn new(query: &RegistryQuery) -> Result<Self, String> {
        fn given(member: &Option<String>) -> Option<&str> {
            member.as_deref().filter(|text| !text.trim().is_empty())
        }
        let mut search = given(&query.capability).map_or_else(Self::default, Self::for_capability);
        if let Some(name) = given(&query.name) {
            search = search.named(Name::read(name)?);
        }
        if let Some(text) = given(&query.constraints) {
            search.constraints = constraints(text).map_err(|it| format!("constraints: {it}"))?;
        }
        let terms = &mut search.terms;
        if let Some(text) = given(&query.text) {
            let words = words(text);
            if words.is_empty() {
                return Err("text must have a letter or a digit".into());
            }
            let mut stems = asked(&words);
            // An agent may be called by nothing but stop words.
            if stems.is_empty() {
                stems.extend(words.iter().map(|word| stem(word)));
            }
            terms.extend(stems.into_iter().map(Term::Word));
        }
        let tags = given(&query.tag).unwrap_or_default().split(',').map(folded);
        terms.extend(tags.filter(|tag| !tag.is_empty()).map(Term::Tag));
        terms.extend(given(&query.protocol).map(folded).map(Term::Protocol));
        let provider = given(&query.model_provider).map(folded);
        terms.extend(provider.map(Term::ModelProvider));
        for (name, constraint) in &search.constraints {
            terms.extend(match constraint {
                Constraint::Is(attribute) => attribute_terms(name, attribute),
                Constraint::Within { .. } => vec![Term::Number(name.clone())],
            });
        }
        if terms.len() > SEARCH_TERMS {
            return Err(format!(
                "a search may have {SEARCH_TERMS} words, tags and values in all"
            ));
        }
        Ok(search)
    }

    /// At least one.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let any = self.terms.is_empty().then_some(&Term::Any);
        self.terms.iter().chain(any)
    }

    /// Whether this offer has the capability or the task's words, and meets all the constraints.
    pub fn serves(&self, offer: &Capability) -> bool {
        let mut constraints = self.constraints.iter();
        (self.capability.as_ref()).is_none_or(|wanted| *wanted == folded(&offer.name))
            && constraints.all(|(name, constraint)| {
                let attribute = offer.attributes.get(name);
                attribute.is_some_and(|it| constraint.is_met_by(it))
            })
            && (self.task.is_empty() || self.task.is_subset(&offer.stems()))
    }

    /// What terms cannot tell: the very name, and one offer that serves.
    pub fn admits(&self, record: &AgentRecord) -> bool {
        let terms_suffice = self.constraints.is_empty() && self.task.is_empty();
        (self.name.is_none() || self.name == record.name)
            && (terms_suffice || record.capabilities.iter().any(|it| self.serves(it)))
    }
}

/// They are a screening's, and have its bounds.
fn constraints(text: &str) -> Result<BTreeMap<String, Constraint>, String> {
    let form =
        r#"write a JSON object of values and ranges, such as {"to": "fr", "pages": {"min": 50}}"#;
    let request = ScreeningRequest {
        constraints: serde_json::from_str(text).map_err(|_| form)?,
        candidates: Some(Vec::new()),
        ..ScreeningRequest::default()
    };
    request.check().map_err(|it| it.to_string())?;
    Ok(request.constraints)
}
