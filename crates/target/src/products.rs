//! Finding a processor by the name of a product, as it is printed on a box or by `rocminfo`.

use crate::Processor;

/// What may stand before a model, in the order that it does. None of it tells two products apart.
const BRANDS: [&str; 3] = ["amd", "radeon", "instinct"];
/// What may stand after a model.
const SUFFIXES: [&str; 6] = ["graphics", "gpu", "accelerator", "oam", "vf", "dualslot"];
/// The product lines. One may be left out, but not swapped: a Pro 5600 is not an RX 5600.
const LINES: [&str; 4] = ["rx", "aipro", "pro", "firepro"];

/// A name in lower case, without its spaces, punctuation, trade marks and brand.
fn model(name: &str) -> String {
    let mut letters = name.to_ascii_lowercase().replace("(tm)", "").replace("(r)", "");
    letters.retain(|letter| letter.is_ascii_alphanumeric());
    let model = BRANDS.iter().fold(&*letters, |rest, word| rest.strip_prefix(word).unwrap_or(rest));
    SUFFIXES.iter().find_map(|word| model.strip_suffix(word)).unwrap_or(model).to_owned()
}

/// Each way to write each product's model, with the product and its processor.
fn spellings() -> impl Iterator<Item = (String, &'static str, Processor)> {
    let products = Processor::all()
        .flat_map(|processor| processor.products().iter().map(move |&name| (name, processor)));
    products.flat_map(|(name, processor)| {
        let full = model(name);
        let short = LINES.iter().find_map(|line| full.strip_prefix(line)).map(str::to_owned);
        [Some(full), short].into_iter().flatten().map(move |model| (model, name, processor))
    })
}

pub(crate) fn find(name: &str) -> Option<Processor> {
    let wanted = model(name);
    spellings().find(|(model, ..)| *model == wanted).map(|(.., processor)| processor)
}

/// The product whose name is closest to an unknown one, if the name looks like a product's.
pub(crate) fn nearest(name: &str) -> Option<&'static str> {
    const MOST_EDITS: usize = 2;
    let wanted = model(name);
    // A number alone is more likely a processor's.
    if wanted.starts_with("gfx") || wanted.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let close = spellings().filter_map(|(model, product, _)| {
        let may_be_close = wanted.len().abs_diff(model.len()) <= MOST_EDITS;
        let edits = may_be_close.then(|| strsim::damerau_levenshtein(&wanted, &model))?;
        (edits <= MOST_EDITS && edits * 2 < wanted.len()).then_some((edits, product))
    });
    close.min_by_key(|&(edits, _)| edits).map(|(_, product)| product)
}
