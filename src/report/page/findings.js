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

/** @param {Build} build */
function coverageText({ linted, findings }) {
  if (!linted) return "Nothing was checked, because lint reads only AMD code.";
  const { functions, partial_functions, foreign_objects, without_hazards } = linted;
  const sentences = [
    `Lint checked ${counted(functions, "function")}, and has ${counted(findings.length, "finding")}.`,
    partial_functions > 0 &&
      `It could not fully analyse ${counted(partial_functions, "function")}.`,
    foreign_objects > 0 &&
      `It left out ${counted(foreign_objects, "code object")} of other vendors.`,
    without_hazards.length > 0 && `It does not check hazards on ${without_hazards.join(", ")}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** What lint found, in all of the build or in one kernel. @type {(build: Build, findings: Finding[]) => HTMLElement} */
export function findingsView(build, findings) {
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
  return div("sheet", isAll && html("p", {}, coverageText(build)), cards, more);
}
