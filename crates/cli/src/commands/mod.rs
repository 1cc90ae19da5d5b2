//! The commands. Each is a module with its `Args` and its `run`, and one line in the table below.

mod a2cn_records;
#[cfg(feature = "server")]
mod adopt;
mod agent;
mod agree;
mod alerts;
mod authorise;
#[cfg(feature = "server")]
mod backup;
mod bundle;
#[cfg(feature = "cluster")]
mod cluster;
mod completions;
mod confirm_clock;
mod cose;
mod deadlines;
#[cfg(feature = "server")]
mod demo;
mod deposit;
mod did;
mod dispute;
mod enrol;
mod erase;
mod export;
#[cfg(feature = "server")]
mod fsck;
mod grant;
mod hold;
mod incident;
#[cfg(feature = "server")]
mod init;
mod invite;
mod keygen;
mod mcp;
mod monitor;
mod notify;
mod pin;
mod policy;
#[cfg(feature = "server")]
mod rebuild;
mod redeposit;
mod registry;
mod reputation;
#[cfg(feature = "server")]
mod restore;
#[cfg(feature = "server")]
mod rotate_log_key;
mod rotate_operator_key;
mod screen;
#[cfg(feature = "server")]
mod serve;
mod sessions;
mod show;
mod speaking;
mod submit;
#[cfg(feature = "server")]
mod succeed;
mod system;
mod verify;

use crate::exit::Exit;

macro_rules! commands {
    ($($(#[$condition:meta])* $name:ident => $module:ident $(($extra:ident))?,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$condition])* $name(Box<$module::Args>),)*
        }

        impl Command {
            pub async fn run(self, program: fn() -> clap::Command) -> anyhow::Result<Exit> {
                match self {
                    $($(#[$condition])* Self::$name(args) => $module::run(*args $(, { let $extra = program; $extra })?).await,)*
                }
            }
        }
    };
}

// In the order of `counterfoil --help`. One marked `(program)` is also given the definition of all flags.
commands! {
    #[cfg(feature = "server")] Demo => demo,
    #[cfg(feature = "server")] Init => init,
    #[cfg(feature = "server")] Serve => serve(program),
    Keygen => keygen,
    Did => did,
    Enrol => enrol,
    Invite => invite,
    Authorise => authorise,
    Pin => pin,
    Agree => agree,
    Deposit => deposit,
    Agent => agent,
    Submit => submit,
    Redeposit => redeposit,
    Sessions => sessions,
    Show => show,
    Reputation => reputation,
    Screen => screen,
    Mcp => mcp,
    Dispute => dispute,
    Grant => grant,
    Registry => registry,
    Alerts => alerts,
    Deadlines => deadlines,
    Notify => notify,
    Policy => policy,
    Hold => hold,
    Erase => erase,
    Monitor => monitor,
    Cose => cose,
    Bundle => bundle,
    A2cnRecords => a2cn_records,
    System => system,
    Incident => incident,
    Export => export,
    Verify => verify,
    ConfirmClock => confirm_clock,
    RotateOperatorKey => rotate_operator_key,
    #[cfg(feature = "server")] RotateLogKey => rotate_log_key,
    #[cfg(feature = "server")] Backup => backup,
    #[cfg(feature = "server")] Restore => restore,
    #[cfg(feature = "server")]
    Adopt => adopt,
    #[cfg(feature = "server")] Succeed => succeed,
    #[cfg(feature = "server")] Fsck => fsck,
    #[cfg(feature = "server")] Rebuild => rebuild,
    #[cfg(feature = "cluster")] Cluster => cluster(program),
    Completions => completions(program),
}
