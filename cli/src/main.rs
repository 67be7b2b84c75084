//! `fissile`: the command line.

use std::process::ExitCode;

use fissile::{args, output, session, spec};

fn main() -> ExitCode {
    let cli = match args::parse(std::env::args_os()) {
        Ok(cli) => cli,
        Err(usage) => usage.exit(),
    };
    output::set_verbosity(cli.globals.verbosity);
    let failure_code = cli.command.failure_code();
    match run(cli).and_then(|()| output::finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<spec::Differs>() => ExitCode::FAILURE,
        Err(error) => {
            output::error(&error);
            failure_code.into()
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run(cli: args::Cli) -> anyhow::Result<()> {
    // This fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let session = session::Session::new(cli.globals).await;
    cli.command.run(&session).await
}
