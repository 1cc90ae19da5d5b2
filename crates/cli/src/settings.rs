//! The server's settings: one TOML file, and the environment over it.
//!
//! ```text
//! COUNTERFOIL_BEHIND_TLS_PROXY=true          behind_tls_proxy = true
//! COUNTERFOIL_TLS__KEY=/run/key.pem          [tls] key = "/run/key.pem"
//! ```

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use counterfoil_api::Config;
use toml::{Table, Value};

use crate::input;

const PREFIX: &str = "COUNTERFOIL_";
/// The variables of clients and tests that no flag declares.
const UNDECLARED: [&str; 3] = ["KEY", "SIGNER", "VECTORS"];

struct Override {
    variable: String,
    /// Its tables, and then its key.
    path: Vec<String>,
    value: Value,
}

pub fn read(file: Option<&Path>, program: &clap::Command) -> Result<Config> {
    let table = file.map(input::toml::<Table>).transpose()?;
    let (mut table, overrides) = (Value::Table(table.unwrap_or_default()), overrides(program)?);
    for one in &overrides {
        let clash = || format!("{}: another setting gives its table a value", one.variable);
        *place(&mut table, &one.path).with_context(clash)? = one.value.clone();
    }
    let error = match serde_path_to_error::deserialize::<_, Config>(table) {
        Ok(config) => {
            return Ok(config.relative_to(file.and_then(Path::parent).unwrap_or("".as_ref())));
        }
        Err(error) => error,
    };
    let at: Vec<_> = error.path().iter().map(ToString::to_string).collect();
    let meets = |one: &&Override| one.path.iter().zip(&at).all(|(one, other)| one == other);
    let (culprit, cause) = (overrides.iter().find(meets), error.inner().message());
    Err(match (culprit, file) {
        (Some(one), _) => anyhow!("{}: {}: {cause}", one.variable, error.path()),
        // Only the file's own text can give the line.
        (None, Some(file)) => match input::toml::<Config>(file) {
            Err(located) if located.to_string().ends_with(cause) => located,
            _ => anyhow!("{}: {}: {cause}", file.display(), error.path()),
        },
        (None, None) => anyhow!("{}: {cause}", error.path()),
    })
}

fn place<'a>(root: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |table, key| {
        let entry = table.as_table_mut()?.entry(key);
        Some(entry.or_insert_with(|| Value::Table(Table::new())))
    })
}

/// Every variable of ours that has no other use, so that a misspelt one is an unknown key.
fn overrides(program: &clap::Command) -> Result<Vec<Override>> {
    let mut overrides = Vec::new();
    for (variable, text) in std::env::vars_os() {
        let variable = variable.to_string_lossy().into_owned();
        let Some(name) = variable.strip_prefix(PREFIX) else {
            continue;
        };
        // Kubernetes sets such variables for each Service whose name starts with ours.
        let injected = name
            .split('_')
            .any(|word| word == "PORT" || word == "SERVICE");
        let has_other_use = UNDECLARED.contains(&name) || declares(program, &variable);
        if text.is_empty() || injected || has_other_use {
            continue;
        }
        let text = text.to_str().map(str::trim);
        let text = text.with_context(|| format!("{variable} is not UTF-8"))?;
        let value = match text.parse::<Value>() {
            // As plain text, it would be quoted whole in an error, with any token in its URLs.
            Err(cause) if text.starts_with(['[', '{']) => {
                bail!("{variable} is not TOML: {}", cause.message())
            }
            parsed => parsed.unwrap_or_else(|_| text.into()),
        };
        overrides.push(Override {
            path: name.split("__").map(str::to_ascii_lowercase).collect(),
            value,
            variable,
        });
    }
    // A whole table goes in before its keys.
    overrides.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(overrides)
}

fn declares(command: &clap::Command, variable: &str) -> bool {
    let mut variables = command.get_arguments().filter_map(clap::Arg::get_env);
    variables.any(|name| name == variable)
        || command.get_subcommands().any(|it| declares(it, variable))
}
