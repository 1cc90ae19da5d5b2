//! One message before the rules: what it may be refused for, and what is only noted.

use counterfoil_session::{RuleContext, Testimony, refuse};
use counterfoil_statement::{Attribution, Finding};

use crate::{message::opening::Opening, negotiation::Negotiation, state::State};

/// The state that a message leads to, or why it is refused.
pub(crate) type Outcome = Result<State, Finding>;

pub(crate) struct Judge<'a> {
    pub deal: &'a Negotiation,
    pub ctx: &'a RuleContext<'a>,
    pub findings: &'a mut Vec<Finding>,
}

impl<'a> Judge<'a> {
    pub fn testimony(&self) -> &'a Testimony {
        &self.ctx.session.testimony
    }

    pub fn reached(&self) -> State {
        State::of(self.ctx.session.reached)
    }

    /// As [`Negotiation::breach`].
    pub fn breach(&self, broken: impl Fn(&Opening) -> bool) -> Option<bool> {
        self.deal.breach(self.testimony(), broken)
    }

    pub fn is_signed(&self) -> bool {
        self.ctx.attribution == Attribution::Signed
    }

    pub fn note(&mut self, code: &'static str, detail: impl Into<String>) {
        self.findings.push(Finding::new(code, detail));
    }

    /// A limit that is `firm` refuses. One that rests on an assertion is only noted.
    pub fn limit(
        &mut self,
        firm: bool,
        code: &'static str,
        detail: impl Into<String>,
    ) -> Result<(), Finding> {
        if firm {
            return refuse(code, detail);
        }
        self.note(
            code,
            detail.into() + " That rests only on an assertion, so the message stands.",
        );
        Ok(())
    }
}
