//! The functions whose enum numbers or defaults differ between the two libraries.

use gpuobj_comgr::{Action, DataKind, Error, Language, Result, Version};

/// The numbers of one major version of the interface.
pub struct Interface {
    /// What `amd_comgr_get_version` reports.
    pub version: (usize, usize),
    /// The data kind with the highest number.
    pub last_data_kind: DataKind,
    /// The languages, in the order of their numbers.
    pub languages: &'static [Language],
    /// The actions, each with its number.
    pub actions: &'static [(u32, Action)],
}

fn unknown(what: &str, number: u32) -> Error {
    Error::invalid(format!("no {what} has the number {number:#x}"))
}

#[doc(hidden)]
impl Interface {
    pub const fn major(&self) -> Version {
        if self.version.0 == 2 { Version::V2 } else { Version::V3 }
    }

    pub fn data_kind(&self, number: u32) -> Result<DataKind> {
        DataKind::from_number(number, self.last_data_kind)
            .ok_or_else(|| unknown("data kind", number))
    }

    pub fn language(&self, number: u32) -> Result<Language> {
        self.languages.get(number as usize).copied().ok_or_else(|| unknown("language", number))
    }

    pub fn language_number(&self, language: Language) -> Result<u32> {
        let number = (0..).zip(self.languages).find(|&(_, &known)| known == language);
        number.map(|(number, _)| number).ok_or_else(|| Error::failed("the language has no number"))
    }

    pub fn action(&self, number: u32) -> Result<Action> {
        let action = self.actions.iter().find(|&&(known, _)| known == number);
        action.map(|&(_, action)| action).ok_or_else(|| unknown("action", number))
    }
}

/// Exports the functions that take or give the numbers of this [`Interface`].
#[macro_export]
macro_rules! export_interface {
    ($interface:expr) => {
        const INTERFACE: $crate::Interface = $interface;

        const _: () = {
            use gpuobj_comgr::{ActionInfo, Data, DataSet, Status};
            use $crate::{Out, guard};

            #[unsafe(no_mangle)]
            static GPUOBJ_COMGR_VERSION: gpuobj_comgr::Version = INTERFACE.major();

            #[used]
            #[unsafe(link_section = ".init_array")]
            static ON_LOAD: extern "C" fn() = $crate::on_load;

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_get_version(major: Out<usize>, minor: Out<usize>) {
                guard(|| major.fill(|| Ok(INTERFACE.version.0)));
                guard(|| minor.fill(|| Ok(INTERFACE.version.1)));
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_create_data(kind: u32, data: Out<Data>) -> Status {
                guard(|| data.fill(|| Data::create(INTERFACE.data_kind(kind)?)))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_data_set_remove(set: DataSet, kind: u32) -> Status {
                guard(|| set.remove(INTERFACE.data_kind(kind)?))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_action_data_count(
                set: DataSet,
                kind: u32,
                count: Out<usize>,
            ) -> Status {
                guard(|| count.fill(|| set.count(INTERFACE.data_kind(kind)?)))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_action_data_get_data(
                set: DataSet,
                kind: u32,
                index: usize,
                data: Out<Data>,
            ) -> Status {
                guard(|| data.fill(|| set.get(INTERFACE.data_kind(kind)?, index)))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_action_info_set_language(
                info: ActionInfo,
                language: u32,
            ) -> Status {
                guard(|| info.set_language(INTERFACE.language(language)?))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_action_info_get_language(
                info: ActionInfo,
                language: Out<u32>,
            ) -> Status {
                guard(|| language.fill(|| INTERFACE.language_number(info.language()?)))
            }

            #[unsafe(no_mangle)]
            extern "C" fn amd_comgr_do_action(
                action: u32,
                info: ActionInfo,
                inputs: DataSet,
                results: DataSet,
            ) -> Status {
                guard(|| INTERFACE.action(action)?.run(info, inputs, results))
            }
        };
    };
}
