//! `planwatch completions`: everything that is generated from the program's own definitions.

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch completions bash > ~/.local/share/bash-completion/completions/planwatch
  planwatch completions man > /usr/local/share/man/man1/planwatch.1
  planwatch completions schema > planwatch.schema.json")]
pub struct Args {
    /// A shell, the man page, or the JSON Schema of planwatch.toml
    #[arg(value_enum, ignore_case = true)]
    what: What,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
    Man,
    Schema,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match args.what {
        What::Bash => completions(Shell::Bash),
        What::Elvish => completions(Shell::Elvish),
        What::Fish => completions(Shell::Fish),
        What::Powershell => completions(Shell::PowerShell),
        What::Zsh => completions(Shell::Zsh),
        What::Man => man_page()?,
        What::Schema => return Ok(output::print_json(&crate::config::schema()).map(|()| ExitCode::SUCCESS)?),
    };
    std::io::stdout().write_all(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "planwatch", &mut script);
    script
}

/// One page, with a section for each command.
fn man_page() -> std::io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let main = Man::new(Cli::command());
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_options_section(&mut page)?;
    main.render_extra_section(&mut page)?;
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    for command in cli.get_subcommands() {
        let mut section = Vec::new();
        let man = Man::new(command.clone().bin_name(format!("planwatch {}", command.get_name())));
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        man.render_extra_section(&mut section)?;
        writeln!(page, ".SH \"PLANWATCH {}\"", command.get_name().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ").into_bytes());
    }
    Ok(page)
}
