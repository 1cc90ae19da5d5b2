use anyhow::Result;
use clap_complete::Shell;

use crate::{exit::Exit, output};

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil completions bash > ~/.local/share/bash-completion/completions/counterfoil
  counterfoil completions zsh > ~/.zfunc/_counterfoil
  counterfoil completions fish > ~/.config/fish/completions/counterfoil.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub async fn run(args: Args, program: fn() -> clap::Command) -> Result<Exit> {
    let (mut program, mut script) = (program(), Vec::new());
    clap_complete::generate(args.shell, &mut program, "counterfoil", &mut script);
    // It is all our own text, and its tabs must stay tabs.
    output::painted(String::from_utf8(script)?.trim_end());
    Ok(Exit::Done)
}
