//! The `[witnesses]` and `[timestamps]` settings, and the files that they name.

use std::{
    fs,
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use counterfoil_client::Remote;
use counterfoil_tlog::{Policy, TimestampRoots, Witness};
use serde::Deserialize;

use crate::error::{StartError, unusable};

/// A witness or an authority that takes longer than this to answer has failed.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WitnessConfig {
    /// A C2SP policy file.
    pub policy: PathBuf,
    /// How often a log that has grown is cosigned.
    #[serde(default = "seconds::<10>")]
    pub every_seconds: NonZeroU32,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimestampConfig {
    pub url: String,
    /// The authority's root certificates, in PEM.
    pub roots: PathBuf,
    /// How often a log that has grown is stamped, if no bundle asks sooner.
    #[serde(default = "seconds::<3600>")]
    pub every_seconds: NonZeroU32,
    /// The least time between two requests, whoever asks.
    #[serde(default = "seconds::<15>")]
    pub pause_seconds: NonZeroU32,
}

fn seconds<const N: u32>() -> NonZeroU32 {
    const { NonZeroU32::new(N).unwrap() }
}

fn duration(seconds: NonZeroU32) -> Duration {
    Duration::from_secs(seconds.get().into())
}

/// The witnesses to ask. By default there are none.
#[derive(Default)]
pub(super) struct Witnesses {
    pub policy: Policy,
    pub members: Vec<(Witness, Remote)>,
    pub every: Duration,
}

impl WitnessConfig {
    pub(super) fn load(&self) -> Result<Witnesses, StartError> {
        const SETTING: &str = "witnesses.policy";
        let policy: Policy = read_setting(SETTING, &self.policy, str::parse)?;
        let mut members = Vec::new();
        for witness in policy.witnesses() {
            let setting = format!("{SETTING}, witness {}", witness.name);
            let url = witness.url.as_deref();
            let url = url.ok_or_else(|| unusable(&setting, "it has no URL to be asked at"))?;
            let remote = Remote::new(url, REQUEST_TIMEOUT);
            let remote = remote.map_err(|cause| unusable(&setting, cause))?;
            members.push((witness.clone(), remote));
        }
        if members.is_empty() {
            return Err(unusable(SETTING, "it lists no witness"));
        }
        Ok(Witnesses {
            policy,
            members,
            every: duration(self.every_seconds),
        })
    }
}

pub(super) struct Authority {
    pub remote: Remote,
    pub roots: TimestampRoots,
    pub every: Duration,
    pub pause: Duration,
}

impl TimestampConfig {
    pub(super) fn load(&self) -> Result<Authority, StartError> {
        let remote = Remote::new(&self.url, REQUEST_TIMEOUT);
        Ok(Authority {
            remote: remote.map_err(|cause| unusable("timestamps.url", cause))?,
            roots: read_setting("timestamps.roots", &self.roots, TimestampRoots::from_pem)?,
            every: duration(self.every_seconds),
            pause: duration(self.pause_seconds),
        })
    }
}

/// Reads the text file that a setting names, whichever byte order mark an editor gave it.
fn read_setting<T, E: ToString>(
    setting: &str,
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, StartError> {
    let setting = format!("{setting} ({})", path.display());
    let bytes = fs::read(path).map_err(|cause| unusable(&setting, cause))?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|cause| unusable(&setting, cause))
}
