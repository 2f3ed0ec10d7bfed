//! A copy of a file, with new code objects in the place of some of its own.

use std::path::Path;

use gpuobj_host::FatBinary;
use gpuobj_lint::Severity;

use super::matching::{self, Found};
use super::object::NewObject;
use super::{Row, Summary, contract};
use crate::{Error, ErrorKind, Input, Opener, OutputFile, Result, Source, lint};

/// How [`Input::replace`] finds the entries.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplaceOptions {
    /// Looks only in the bundle at this position, and there goes by the target alone.
    pub bundle: Option<usize>,
}

impl Input {
    /// Writes a copy of a bundle, or of an x86-64 library or program, in which each code object of
    /// `objects` replaces the entry that has its target and its kernels. No filters apply.
    ///
    /// It refuses if a kernel or a variable that the host registers would go missing or change.
    /// The input is never touched, and the copy appears whole or not at all.
    pub fn replace(
        &self,
        objects: &[Input],
        options: &ReplaceOptions,
        output: impl AsRef<Path>,
    ) -> Result<Summary> {
        let source = self.only_source()?;
        if source.is_package() {
            let cause = "it is a package: unpack it, and replace the code in one of its files";
            return Err(self.error(ErrorKind::Unsupported, cause));
        }
        let new = NewObject::all_of(objects)?;
        let sources = || new.iter().map(|object| object.source).chain([source]);
        let output = OutputFile::new(output.as_ref(), sources(), self.reporter())?.copy_of(source);

        let old = matching::find_all(source, &new, options.bundle)?;
        let pairs = || old.iter().zip(&new);
        let replacements = Vec::from_iter(pairs().map(|(old, new)| (&old.entry, new.data())));
        let content = gpuobj_prune::replace(&source.container, &replacements);
        let content = content.map_err(|error| source.error(refusal(error)))?;
        self.check_with_host(source, pairs())?;
        let findings = new.iter().map(|new| self.lint_errors(new)).collect::<Result<Vec<_>>>()?;

        output.write(|out| {
            let written = content.write_to(out);
            sources().try_for_each(Source::ensure_unchanged)?;
            Ok(written?)
        })?;
        let row = |(old, new): (&Found, &NewObject)| Row {
            old_size: Some(old.entry.size()),
            ..new.row(old.bundle.index(), old.entry.id().unwrap_or_default())
        };
        Ok(Summary {
            entries: pairs().map(row).collect(),
            findings: findings.concat(),
            size: content.size(),
            is_on_stdout: output.is_stdout(),
        })
    }

    fn check_with_host<'a>(
        &self,
        source: &Source,
        pairs: impl Iterator<Item = (&'a Found, &'a NewObject<'a>)>,
    ) -> Result<()> {
        let file = source.container.data();
        let registered = gpuobj_host::registered(file);
        for (old, new) in pairs {
            let offset = old.bundle.data().as_ptr().addr().wrapping_sub(file.as_ptr().addr());
            let checked = contract::check(
                &old.object,
                &new.object,
                registered.get(&FatBinary::At(offset as u64)),
            );
            checked.map_err(|error| error.within(new.label()))?;
            if let Some(version) = old.object.version().filter(|&version| version < new.version) {
                self.reporter().warn(format!(
                    "{}: it is code object V{} and replaces V{version}, so it may need a newer runtime",
                    new.label(),
                    new.version
                ));
            }
        }
        Ok(())
    }

    fn lint_errors(&self, new: &NewObject) -> Result<Vec<lint::Row>> {
        // With no sink, damage in the object fails the question.
        let input = Opener::new().open_bytes(&new.source.name, new.data().clone());
        let mut rows = match input.lint() {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.reporter().warn(format!("not linted: {error}"));
                Vec::new()
            }
            rows => rows?,
        };
        input.take_warnings().iter().for_each(|warning| self.reporter().warn(warning));
        rows.retain(|row| row.severity == Severity::Error);
        Ok(rows)
    }
}

/// The rewriter's errors speak of pruning.
fn refusal(error: gpuobj_prune::Error) -> Error {
    use gpuobj_prune::Error::{CodeNotPrunable, NoBundles, NotPrunable, UnsupportedLayout};
    let cause = match error {
        NotPrunable(kind) => format!(
            "code is replaced only in offload bundles and x86-64 ELF libraries and programs, and this is {kind}"
        ),
        CodeNotPrunable(cause) => format!("the code can't be replaced: {cause}"),
        NoBundles => "the code can't be replaced: there is no .hip_fatbin section".to_owned(),
        UnsupportedLayout(cause) => format!("cannot rewrite this layout safely: {cause}"),
        error => return error.into(),
    };
    Error::new(ErrorKind::Unsupported, cause)
}
