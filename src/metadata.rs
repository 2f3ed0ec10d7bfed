//! The metadata of each code object, as a tree.

use gpuobj_cuda::Cubin;
use gpuobj_object::CodeObject;
pub use gpuobj_object::Metadata;

use crate::disasm::Unread;
use crate::input::{Selection, Vendor};
use crate::{Input, Item, Result};

/// What a tree holds beside the code object's own metadata.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Adds each kernel's descriptor, field by field, under the key `descriptors`.
    pub descriptors: bool,
}

impl Input {
    /// A tree for each code object, which prints as YAML. A kernel filter leaves the other kernels
    /// out of it.
    pub fn metadata(&self, options: Options) -> Result<Vec<Metadata>> {
        let mut trees = Vec::new();
        let keep = |_: &Item, tree| {
            trees.push(tree);
            Ok(())
        };
        self.stream_metadata(options, |tree| tree, keep)?;
        Ok(trees)
    }

    /// Gives each tree to `prepare` on some thread, and the results to `take` in order.
    #[doc(hidden)]
    pub fn stream_metadata<T: Send>(
        &self,
        options: Options,
        prepare: impl Fn(Metadata) -> T + Sync,
        mut take: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        let selection = self.select_kernels()?;
        let mut unread = Unread::default();
        self.for_each_object(
            |item, object| match item.vendor() {
                Some(Vendor::Nvidia) => Ok(None),
                _ => Ok(self.tree(&**object, &selection, options)?.map(&prepare)),
            },
            |item, prepared| {
                let has_tree = unread.admits(item, &[Vendor::Amd, Vendor::Intel]);
                prepared.filter(|_| has_tree).map_or(Ok(()), |prepared| take(item, prepared))
            },
        )?;
        unread.report_with(self, Cubin::NO_METADATA)
    }

    /// `None` if the kernel filter leaves nothing of this code object.
    fn tree(
        &self,
        object: &dyn CodeObject,
        selection: &Selection,
        options: Options,
    ) -> Result<Option<Metadata>> {
        if !self.has_kernel_filter() && !options.descriptors {
            return Ok(Some(object.metadata()?));
        }
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| selection.contains(&kernel.name));
        if self.has_kernel_filter() && kernels.is_empty() {
            return Ok(None);
        }
        let mut tree = object.metadata()?;
        tree.retain_kernels(|name| selection.contains(name))?;
        if options.descriptors {
            let mut descriptors = Vec::new();
            for kernel in &kernels {
                descriptors.extend(object.descriptor(kernel)?.map(|found| (&*kernel.name, found)));
            }
            tree.add_descriptors(&descriptors)?;
        }
        Ok(Some(tree))
    }
}
