//! Keywords' values, read as the command reads the flags of the same names.

use clap::ValueEnum;
use gpuobj::{Error, Result};

/// One of an enum's values, by its name.
pub fn choice<T: ValueEnum>(keyword: &str, name: &str) -> Result<T> {
    T::from_str(name.trim(), true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let names = Vec::from_iter(values.map(|value| value.get_name().replace('-', "_")));
        Error::invalid(format!("{name:?} is not one of {}", names.join(", "))).within(keyword)
    })
}

/// The names in some lists with commas.
pub fn listed(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| list.split(',')).map(str::trim)
}
