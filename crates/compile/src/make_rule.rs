//! The rule for `make` in which clang or lld lists the files that it read.

/// The rule's file in a scratch folder.
pub(crate) const RULE: &str = "gpuobj-rule";

/// The paths after the colon of the first rule.
pub(crate) fn prerequisites(rules: &str) -> Option<Vec<String>> {
    let joined = rules.replace("\\\n", " ");
    let (_, list) = joined.lines().next()?.split_once(':')?;
    // No path holds a zero byte, so it can stand for an escaped space.
    let list = list.replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    Some(list.split_ascii_whitespace().map(|path| path.replace('\0', " ")).collect())
}
