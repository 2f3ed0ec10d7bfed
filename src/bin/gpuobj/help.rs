//! The front page of `--help`, which groups the commands by the question that they answer.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("What is in this file?", &["list", "size", "symbols", "metadata", "extract"]),
    ("Why is this kernel slow?", &["kernels", "analyze", "disasm", "cfg", "diff", "report"]),
    ("Why won't it run, or run rightly?", &["check", "lint"]),
    ("Which line faulted?", &["fault", "core", "symbolize", "decode", "visa"]),
    ("How do I build it, or change it?", &["compile", "doctor", "bundle", "replace", "prune"]),
    ("What does this GPU have?", &["targets", "registers"]),
    ("How do I use gpuobj?", &["generate"]),
];

/// clap has headings for options but not for subcommands, so their list goes into the template.
pub fn grouped(command: Command) -> Command {
    let (heading, literal) =
        (command.get_styles().get_header(), command.get_styles().get_literal());
    let width = command.get_subcommands().map(|sub| sub.get_name().len()).max().unwrap_or(0);
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (question, names) in GROUPS {
        _ = writeln!(template, "\n{heading}{question}{heading:#}");
        for sub in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, about) = (sub.get_name(), sub.get_about().unwrap_or_default());
            _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command
        .help_template(template)
        .after_help("`gpuobj help COMMAND` gives a command's options and examples.")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_groups_have_every_command_and_no_other() {
        let command = crate::commands::Cli::command();
        let grouped =
            BTreeSet::from_iter(GROUPS.iter().flat_map(|(_, names)| names.iter().copied()));
        assert_eq!(grouped, command.get_subcommands().map(Command::get_name).collect());
    }
}
