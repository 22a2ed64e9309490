//! The steps that `migrate` prints. Only a command is indented without a dash.

use super::{
    groups::Groups,
    handover::Handover,
    state::{Resource, State, Tool},
};
use crate::import_file::Destination;

pub struct Instructions<'a> {
    pub state: &'a State,
    pub groups: &'a Groups,
    pub handover: &'a Handover,
    pub destination: &'a Destination,
}

/// Text, and the lines below it. Without lines it is left out.
type Section = (String, Vec<String>);

impl Instructions<'_> {
    pub fn text(&self) -> String {
        let steps = [self.finish_replacements(), self.release_groups(), self.import(), self.forget(), self.remove()];
        let steps = steps.into_iter().filter(|(_, lines)| !lines.is_empty()).zip(1..);
        let steps = steps.map(|((text, lines), number)| (format!("{number}. {text}"), lines));
        let sections = [self.found(), self.notes(), self.keep(), self.mentions()].into_iter();
        let sections = sections.chain(steps).chain([self.node_settings()]);
        let written = |(text, lines): Section| format!("{text}\n\n  {}\n", lines.join("\n  "));
        sections.filter(|(_, lines)| !lines.is_empty()).map(written).collect::<Vec<_>>().join("\n")
    }

    fn address(&self, index: usize) -> &str {
        &self.state.resources[index].address
    }

    /// The old tool's command for a Pulumi verb or a Terraform one.
    fn verb(&self, pulumi: &str, terraform: &str) -> String {
        match &self.state.tool {
            Tool::Pulumi => command(&["pulumi", pulumi]),
            Tool::Terraform { program } => command(&[program, terraform]),
        }
    }

    fn found(&self) -> Section {
        let imports = self.groups.imports.iter();
        let lines: Vec<_> =
            imports.map(|each| item(&format!("{}: {}", each.name, self.address(each.resource)))).collect();
        let noun = if lines.len() == 1 { "node group" } else { "node groups" };
        (format!("Wrote {} {noun} to {}:", lines.len(), self.destination.out.display()), lines)
    }

    fn notes(&self) -> Section {
        let untraced = self.handover.untraced.iter().map(|(index, path)| {
            format!("The {path} of {} is secret. If this code owns what it names, keep that.", self.address(*index))
        });
        ("Take note:".into(), self.groups.notes.iter().cloned().chain(untraced).map(|note| item(&note)).collect())
    }

    fn mentions(&self) -> Section {
        let text = "These stay, and mention what is forgotten. Keep what they say of it, because the nodes may need that. \
                    Where the code takes it from a resource that goes, write the value out:";
        let line = |(user, named): &(usize, usize)| {
            item(&format!("{} mentions {}", self.address(*user), self.address(*named)))
        };
        (text.into(), self.handover.mentions.iter().map(line).collect())
    }

    fn finish_replacements(&self) -> Section {
        let text = format!(
            "Finish the replacement of these with `{}`, and run migrate again. Otherwise nothing deletes their old \
             copies:",
            self.verb("up", "apply")
        );
        (text, self.handover.leftovers.iter().map(|index| item(self.address(*index))).collect())
    }

    fn release_groups(&self) -> Section {
        let text = match self.state.tool {
            Tool::Pulumi => {
                "Pulumi forgets no group while something depends on it or is its child. Take these ties out of the \
                 code (a new parent needs an alias), run `pulumi up`, and run migrate again:"
            }
            Tool::Terraform { .. } => "These stay, and depend on a group. Take those references out of the code:",
        };
        let line = |(user, group): (&usize, &usize)| {
            item(&format!("{} depends on {}", self.address(*user), self.state.resources[*group].block))
        };
        (text.into(), self.handover.dependents.iter().map(line).collect())
    }

    fn import(&self) -> Section {
        let text = "In the project that takes the groups over, import them, and add the code that this prints:";
        (text.into(), self.groups.imports.iter().take(1).map(|_| self.destination.import_command()).collect())
    }

    fn forget(&self) -> Section {
        let resources = self.handover.forget.iter().map(|index| &self.state.resources[*index]);
        let delete = |Resource { address, protected, .. }: &Resource| {
            let force = if *protected { " --force" } else { "" };
            format!("pulumi state delete --yes{force} {}", command(&[address]))
        };
        let lines = match &self.state.tool {
            Tool::Pulumi => resources.map(delete).collect(),
            // One command, because each locks the state and may start the providers.
            Tool::Terraform { program } => {
                let addresses: String =
                    resources.map(|each| format!(" \\\n    {}", command(&[&each.address]))).collect();
                vec![command(&[program, "state", "rm"]) + &addresses]
            }
        };
        let text = if self.handover.forget.len() == self.groups.moving.len() {
            "In the old project, forget the groups. This deletes nothing:"
        } else {
            "In the old project, forget the groups and what only they use. This deletes nothing, but no tool manages \
             the latter afterwards. To go on managing one, keep the code of it and of what it uses, and leave those \
             out here:"
        };
        (text.into(), lines)
    }

    fn remove(&self) -> Section {
        let text = "Remove the code of all that is forgotten before anyone applies it, which would create it again. \
                    Then see that the old project would create nothing, and destroy nothing that the nodes need:";
        (text.into(), vec![self.verb("preview", "plan")])
    }

    fn node_settings(&self) -> Section {
        let text = "The groups keep their launch templates. To do without one later, which replaces its groups, remove \
                    eks.launchTemplate and give its settings as these inputs:";
        let used = self.handover.forget.iter().chain(self.handover.keep.keys());
        let lines = used.flat_map(|index| super::node_settings::advice(&self.state.resources[*index]));
        (text.into(), lines.map(|line| item(&line)).collect())
    }

    fn keep(&self) -> Section {
        let way_out = if matches!(self.state.tool, Tool::Pulumi) {
            "component, with an alias"
        } else {
            "module, with a `moved` block"
        };
        let text = format!(
            "KEEP the code of these. The groups use them, and removing it would destroy them under running nodes. If \
             one is in code that goes, move it out of its {way_out}:"
        );
        let line = |(index, user): (&usize, &Option<usize>)| match user {
            Some(user) => item(&format!("{} (needed by {})", self.address(*index), self.address(*user))),
            None => item(self.address(*index)),
        };
        (text, self.handover.keep.iter().map(line).collect())
    }
}

fn command(words: &[&str]) -> String {
    // Quoting fails only on a NUL, which no shell can pass on.
    shlex::try_join(words.iter().copied()).unwrap_or_default()
}

/// A name cannot start a line of its own, or drive the terminal.
fn item(text: &str) -> String {
    format!("- {}", text.replace(char::is_control, "\u{fffd}"))
}
