import { button, div, html, span } from "./dom.js";
import { link, routeTo } from "./route.js";
import { counted, number, placeOf } from "./words.js";

const FINDINGS_AT_ONCE = 100;

/** @type {(build: Build, finding: Finding) => HTMLElement} */
function findingCard(build, finding) {
  const { severity, rule, target, address, entry, cause } = finding;
  const name = finding.demangled ?? finding.file;
  const subject =
    entry === undefined
      ? span("name", name)
      : link(
          { ...routeTo(build.kernels[entry]), at: address },
          { class: "name", title: name },
          name,
        );
  const frame = finding.frames.find(({ line }) => line);
  const where = [target, address, frame && placeOf(frame)].filter(Boolean).join(" · ");
  const context = finding.context.map((line) => {
    const role = line.address === address ? "here" : line.address === cause?.address && "cause";
    return div(role ? "" : "dim", `${line.address}  ${line.text}  `, role && span("tag", role));
  });
  const chip = span(`chip ${severity === "error" ? "bad" : "warn"}`, `${severity}: ${rule}`);
  return html(
    "article",
    { class: "card" },
    div("line", chip, subject, span("dim", where)),
    html("p", {}, finding.message),
    context.length > 0 && html("pre", {}, context),
  );
}

/** What lint found, in all of the build or in one kernel. @type {(build: Build, findings: Finding[]) => HTMLElement} */
export function findingsView(build, findings) {
  const coverage =
    build.linted === null
      ? "Nothing was checked, because lint reads only AMD code."
      : `Lint checked ${counted(build.linted, "function")}, and has ${counted(build.findings.length, "finding")}.`;
  const cards = div("cards");
  const more = button({ class: "control" }, showMore);
  function showMore() {
    const next = findings.slice(cards.childElementCount).slice(0, FINDINGS_AT_ONCE);
    cards.append(...next.map((finding) => findingCard(build, finding)));
    more.hidden = cards.childElementCount === findings.length;
    more.textContent = `Show more of the other ${number(findings.length - cards.childElementCount)}`;
  }
  showMore();
  const isAll = findings === build.findings;
  return div("sheet", isAll && html("p", {}, coverage), cards, more);
}
