//! A user, a shopping agent, a merchant and a processor who sign the artefacts of AP2.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_statement::{Algorithm, Digest, SessionRef, Signer};
use serde_json::{Value, json};

/// Cents.
pub const LAMP: i64 = 2_500;

#[derive(Clone)]
pub struct Cast {
    pub user: Signer,
    pub agent: Signer,
    pub merchant: Signer,
    pub processor: Signer,
    /// How the merchant's checkouts name it.
    pub shop: Value,
    /// The `iat` of what is signed next.
    pub time: i64,
}

/// The chains so far of the checkout mandate and the payment mandate. Both are empty if the user is present.
#[derive(Clone, Default)]
pub struct Allowance {
    pub checkout: String,
    pub payment: String,
}

pub fn hash(text: &str) -> String {
    Digest::of_bytes(text.as_bytes()).to_string()
}

fn salt() -> String {
    Digest(rand::random()).to_string()
}

/// Of an array's element.
pub fn disclosure(value: &Value) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(json!([salt(), value]).to_string())
}

pub fn shop(name: &str) -> Value {
    let id = name.to_lowercase();
    json!({"id": id, "name": name, "website": format!("https://{id}.example")})
}

pub fn lamps(quantity: u32) -> Value {
    let acceptable = [json!({"id": "lamp", "title": "Desk lamp"})];
    json!({"type": "checkout.line_items", "items": [{"id": "light", "acceptable_items": acceptable, "quantity": quantity}]})
}

pub fn at_most(cents: i64) -> Value {
    json!({"type": "payment.amount_range", "currency": "USD", "max": cents})
}

/// The members of `value`, with those of `changes` in their place. A null removes one.
pub fn changed(mut value: Value, changes: Value) -> Value {
    let members = value.as_object_mut().expect("it is an object");
    members.extend(changes.as_object().cloned().unwrap_or_default());
    members.retain(|_, it| !it.is_null());
    value
}

/// The last SD-JWT of a chain.
pub fn last(chain: &str) -> &str {
    chain.rsplit("~~").next().unwrap_or_default()
}

impl Cast {
    pub fn generate(time: i64) -> Self {
        let [user, agent, merchant, processor] =
            [(); 4].map(|()| Signer::generate(Algorithm::Es256));
        Self {
            user,
            agent,
            merchant,
            processor,
            shop: shop("Lumen"),
            time,
        }
    }

    /// The same user and agent, at another merchant.
    pub fn at(&self, name: &str) -> Self {
        Self {
            merchant: Signer::generate(Algorithm::Es256),
            shop: shop(name),
            ..self.clone()
        }
    }

    pub fn session(&self, id: &str) -> SessionRef {
        SessionRef {
            id: id.into(),
            initiator: self.agent.did().clone(),
            responder: Some(self.merchant.did().clone()),
        }
    }

    /// `chain`, and then an SD-JWT by `signer` that discloses `mandate`. `claims` changes its payload.
    pub fn extend(&self, chain: &str, signer: &Signer, mandate: &Value, claims: Value) -> String {
        let disclosed = disclosure(mandate);
        let mut payload =
            json!({"delegate_payload": [{"...": hash(&disclosed)}], "_sd_alg": "sha-256"});
        if !chain.is_empty() {
            payload = changed(
                payload,
                json!({"iat": self.time, "aud": "verifier", "nonce": salt(), "sd_hash": hash(last(chain))}),
            );
        }
        let (typ, joint) = match (chain, mandate.get("cnf")) {
            ("", _) => ("dc+sd-jwt", ""),
            (_, Some(_)) => ("kb+sd-jwt+kb", "~"),
            (_, None) => ("kb+sd-jwt", "~"),
        };
        let jwt = signer.jws(Some(typ), changed(payload, claims).to_string().as_bytes());
        format!("{chain}{joint}{jwt}~{disclosed}~")
    }

    /// An open mandate of this `kind` for the agent's key, good for a year.
    pub fn open(&self, kind: &str, constraints: &[Value]) -> Value {
        json!({
            "vct": format!("mandate.{kind}.open.1"),
            "constraints": constraints,
            "cnf": {"jwk": self.agent.public_jwk()},
            "iat": self.time,
            "exp": self.time + 365 * 86_400,
        })
    }

    /// The user signs both open mandates, and ties the second to the first.
    pub fn allows(&self, checkout: &[Value], payment: &[Value]) -> Allowance {
        self.allows_with(checkout, payment, json!({}))
    }

    /// `changes` go into the open payment mandate.
    pub fn allows_with(&self, checkout: &[Value], payment: &[Value], changes: Value) -> Allowance {
        let checkout = self.extend("", &self.user, &self.open("checkout", checkout), json!({}));
        let reference =
            json!({"type": "payment.reference", "conditional_transaction_id": hash(&checkout)});
        let open = changed(
            self.open("payment", &[payment, &[reference]].concat()),
            changes,
        );
        Allowance {
            payment: self.extend("", &self.user, &open, json!({})),
            checkout,
        }
    }

    /// Each line is an item's id and its quantity, at the price of a lamp.
    pub fn checkout(&self, cart: &[(&str, u32)]) -> Value {
        let line = |(id, quantity): &(&str, u32)| {
            let title = if *id == "lamp" { "Desk lamp" } else { id };
            json!({"item": {"id": id, "title": title, "price": LAMP}, "quantity": quantity})
        };
        let total = LAMP * cart.iter().map(|it| i64::from(it.1)).sum::<i64>();
        json!({
            "id": format!("cart-{:08x}", rand::random::<u32>()),
            "merchant": self.shop,
            "line_items": Vec::from_iter(cart.iter().map(line)),
            "currency": "USD",
            "totals": [{"type": "total", "amount": total}],
        })
    }

    /// The checkout and both closed mandates. `payment` changes the closed payment mandate.
    pub fn authorises(
        &self,
        allowance: &Allowance,
        checkout: &Value,
        payment: Value,
    ) -> [Value; 3] {
        let jwt = self
            .merchant
            .jws(Some("JWT"), checkout.to_string().as_bytes());
        let close = |kind: &str, chain: &str, members: Value| {
            let closer = if chain.is_empty() {
                &self.user
            } else {
                &self.agent
            };
            let closed = changed(
                json!({"vct": format!("mandate.{kind}.1"), "iat": self.time}),
                members,
            );
            let token = self.extend(chain, closer, &closed, json!({}));
            json!({"type": format!("{kind}_mandate"), "token": token, "issuer": self.user.did()})
        };
        let usual = json!({
            "transaction_id": hash(&jwt),
            "payee": self.shop,
            "payment_amount": {"amount": checkout["totals"][0]["amount"], "currency": checkout["currency"]},
            "payment_instrument": {"id": "card-4417", "type": "card"},
        });
        [
            json!({"type": "checkout", "jwt": jwt}),
            close(
                "checkout",
                &allowance.checkout,
                json!({"checkout_jwt": jwt, "checkout_hash": hash(&jwt)}),
            ),
            close("payment", &allowance.payment, changed(usual, payment)),
        ]
    }

    /// The merchant's or the processor's receipt for the message of a mandate.
    pub fn answers(&self, mandate: &Value, succeeds: bool) -> Value {
        let reference = hash(last(mandate["token"].as_str().unwrap_or_default()));
        let (id, is_payment) = (
            format!("{:08x}", rand::random::<u32>()),
            mandate["type"] == "payment_mandate",
        );
        let claims = match succeeds {
            true => {
                json!({"status": "Success", ["order_id", "payment_id"][usize::from(is_payment)]: id})
            }
            false => json!({"status": "Error", "error": "payment_declined"}),
        };
        let claims = changed(
            claims,
            json!({"iss": self.shop["website"], "iat": self.time, "reference": reference}),
        );
        let jwt = |signer: &Signer| signer.jws(Some("JWT"), claims.to_string().as_bytes());
        match is_payment {
            true => {
                json!({"type": "payment_receipt", "jwt": jwt(&self.processor), "issuer": self.processor.did()})
            }
            false => json!({"type": "checkout_receipt", "jwt": jwt(&self.merchant)}),
        }
    }

    /// All five artefacts, in the order of their making.
    pub fn completes(&self, [checkout, first, second]: [Value; 3], succeeds: bool) -> [Value; 5] {
        let [order, payment] = [&first, &second].map(|it| self.answers(it, succeeds));
        [checkout, first, second, order, payment]
    }

    pub fn buys_lamps(&self, allowance: &Allowance, quantity: u32) -> [Value; 5] {
        self.completes(
            self.authorises(allowance, &self.checkout(&[("lamp", quantity)]), json!({})),
            true,
        )
    }
}
