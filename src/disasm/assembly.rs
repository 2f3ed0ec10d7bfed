//! One code object as source that assembles to it again.

use std::io::Write;

use gpuobj_object::CodeObject;

use super::Options;
use crate::input::Chosen;
use crate::{Error, ErrorKind, Input, Result};

impl Input {
    /// A source has one target, so the filters must leave one code object.
    pub(super) fn write_assembly(&self, options: &Options, out: &mut dyn Write) -> Result<()> {
        let mut settings = gpuobj_asm::Options::default();
        settings.wave_size = options.wave_size;
        settings.true16 = options.true16;
        let Chosen { item, object } = if self.has_kernel_filter() {
            let (chosen, addresses) = self.one_object_with_functions()?;
            settings.only = Some(addresses);
            chosen
        } else {
            self.one_object()?
        };
        if object.as_amd().is_none() {
            let cause = "only AMD code is written as assembly";
            return Err(item.error(Error::new(ErrorKind::Unsupported, cause)));
        }
        let warnings =
            gpuobj_asm::write(&*object, &settings, out).map_err(|error| match error {
                gpuobj_asm::Error::Analysis(gpuobj_analysis::Error::Output(error)) => error.into(),
                gpuobj_asm::Error::Analysis(error) => item.error(error),
                error => item.error(Error::new(ErrorKind::Unsupported, error)),
            })?;
        out.flush()?;
        for warning in warnings {
            self.reporter().warn(format!("{}: {warning}", item.label()));
        }
        item.source.ensure_unchanged()
    }

    /// The one code object that has functions which pass the kernel filter, and where they start.
    fn one_object_with_functions(&self) -> Result<(Chosen, Vec<u64>)> {
        let selection = self.select_functions()?;
        let addresses = |object: &dyn CodeObject| -> Result<Vec<u64>> {
            let chosen = object.functions()?.into_iter().filter(|f| selection.contains(&f.name));
            Ok(chosen.map(|function| function.address).collect())
        };
        let mut first = None;
        let mut headings = Vec::new();
        self.for_each_object(
            |_, object| Ok((addresses(&**object)?, object.clone())),
            |item, (addresses, object)| {
                if !addresses.is_empty() {
                    first.get_or_insert_with(|| (Chosen { item: item.clone(), object }, addresses));
                    headings.push(item.heading());
                }
                Ok(())
            },
        )?;
        if headings.len() > 1 {
            return Err(self.several_objects(&headings));
        }
        first.ok_or_else(|| self.lacks("kernels"))
    }
}
