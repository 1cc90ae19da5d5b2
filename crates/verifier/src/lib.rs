//! `counterfoil verify` as WebAssembly. `ops/verifier` packs it with `page/` into one HTML file.
//!
//! `page/worker.js` makes an instance for each check, and lends it numbered files. File 0 is the
//! [`Request`] as JSON, which names the others. The instance writes an [`Answer`] as JSON, and then
//! any report.
#![cfg(target_arch = "wasm32")]

mod answer;
mod host;
mod request;

use std::io::{BufWriter, Write};

use anyhow::{Result, bail};
use counterfoil_evidence::{Failure, Report, verify_file};
use counterfoil_verdict::{Outcome, Verdict};

use crate::{
    answer::Answer,
    host::{File, Output},
    request::Request,
};

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
pub extern "C" fn verify() {
    let (answer, report) = match judge() {
        Ok((verdict, report)) => (Answer::of(&verdict), report),
        Err(error) => (Answer::unusable(&error), None),
    };
    serde_json::to_writer(Output::Answer, &answer).expect("the page takes all that is written");
    if let Some(report) = report {
        let mut out = BufWriter::with_capacity(1 << 20, Output::Report);
        let written = report.write(&mut out).and_then(|()| out.flush());
        written.expect("the report was rendered once already, to be compared");
    }
}

/// An error is a fault in what was given beside the evidence.
fn judge() -> Result<(Verdict, Option<Report>)> {
    let request: Request = serde_json::from_slice(&File::numbered(0).bytes("the request")?)?;
    let evidence = File::numbered(request.evidence.number);
    match verify_file(evidence, &request.trust()?, &host::show_progress) {
        Ok(said) => Ok((Verdict::verified(&said), said.report)),
        Err(failure @ Failure::NoKey(_)) => bail!("{failure}: paste the key, or choose its file"),
        Err(failure) => match Outcome::of(&failure) {
            Some(outcome) => Ok((Verdict::failed(outcome, &failure.to_string()), None)),
            None => bail!("{failure}"),
        },
    }
}
