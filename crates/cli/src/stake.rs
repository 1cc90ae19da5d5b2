//! What the asker of a score has at stake, and whom it trusts.

use counterfoil_client::Did;
use counterfoil_reputation::{AskerTerms, Price};

use crate::flags::amount;

fn price(text: &str) -> Result<Price, &'static str> {
    let money = amount(text)?;
    Ok(Price {
        amount: money.value.parse().or(Err("expected a number"))?,
        currency: money.currency,
    })
}

#[derive(clap::Args)]
pub struct Terms {
    /// What you lose if the deal goes wrong, such as "5000 EUR". Small deals do not vouch for a large
    /// stake, and a newcomer can win a small one
    #[arg(long, value_name = "AMOUNT", value_parser = price)]
    stake: Option<Price>,
    /// An agent whose experience counts nearly as your own. It must have run `counterfoil agent
    /// share`. May be repeated
    #[arg(long, value_name = "DID")]
    trust: Vec<Did>,
}

impl From<&Terms> for AskerTerms {
    fn from(typed: &Terms) -> Self {
        Self {
            stake: typed.stake.clone(),
            trusts: typed.trust.iter().map(Did::to_string).collect(),
        }
    }
}
