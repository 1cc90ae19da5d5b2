//! What a record is found by, and what a search asks. Both speak in terms, so they cannot differ.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_reputation::{Attribute, Constraint, ScreeningRequest};
use icu_normalizer::DecomposingNormalizerBorrowed;
use serde::Serialize;

use crate::{
    name::{Name, folded},
    record::{AgentRecord, Capability},
    registration::Registration,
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
    Word(String),
    Protocol(String),
    ModelProvider(String),
    Attribute(String, String),
    /// It states a number for this attribute. The number itself is checked in the record.
    Number(String),
}

/// Without case or accents. Chinese and Japanese have no spaces, so each character is a word.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for c in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()) {
        match c {
            '\u{300}'..='\u{36f}' => {}
            _ if !c.is_alphanumeric() => spaced.push(' '),
            '\u{3040}'..='\u{9fff}' => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    let spaced = spaced.to_lowercase();
    spaced.split_whitespace().map(String::from).collect()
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

impl AgentRecord {
    pub(crate) fn terms(&self) -> BTreeSet<Term> {
        let mut terms = BTreeSet::from([Term::Any]);
        let mut texts = vec![self.title.as_str(), self.description.as_str()];
        texts.extend(self.name.as_ref().map(Name::as_str));
        for offer in &self.capabilities {
            terms.insert(Term::Capability(folded(&offer.name)));
            texts.extend([offer.name.as_str(), offer.description.as_str()]);
            for (name, attribute) in &offer.attributes {
                terms.extend(attribute_terms(name, attribute));
            }
        }
        let of_offers = self.capabilities.iter().flat_map(|offer| &offer.tags);
        for tag in self.tags.iter().chain(of_offers) {
            terms.insert(Term::Tag(folded(tag)));
            texts.push(tag);
        }
        terms.extend(texts.into_iter().flat_map(words).map(Term::Word));
        terms.extend(self.protocols.keys().map(|it| Term::Protocol(folded(it))));
        let model = self.metadata.get("model_info").map(|it| it.to_value());
        let provider = model.as_ref().and_then(|model| model["provider"].as_str());
        terms.extend(provider.map(|it| Term::ModelProvider(folded(it))));
        terms
    }
}

impl Registration {
    pub fn terms(&self) -> BTreeSet<Term> {
        let mut terms = match self.withdrawn {
            true => BTreeSet::new(),
            false => self.record.terms(),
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
            terms.extend(words.into_iter().map(Term::Word));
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

    /// What terms cannot tell: the very name, and one offer that meets all the constraints.
    pub fn admits(&self, record: &AgentRecord) -> bool {
        let serves = |offer: &Capability| {
            let mut constraints = self.constraints.iter();
            (self.capability.as_ref()).is_none_or(|wanted| *wanted == folded(&offer.name))
                && constraints.all(|(name, constraint)| {
                    let attribute = offer.attributes.get(name);
                    attribute.is_some_and(|it| constraint.is_met_by(it))
                })
        };
        (self.name.is_none() || self.name == record.name)
            && (self.constraints.is_empty() || record.capabilities.iter().any(serves))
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
