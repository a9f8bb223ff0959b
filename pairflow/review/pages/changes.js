import {make, post, text} from "./asking.js";
import {attempt, button, changed, counted, undo} from "./steps.js";

const STAGES = {
  ingest: "Reading the entries", faq_mine: "Learning the wordings", faq_train: "Learning the wordings",
  faq_select: "Fitting the model", faq_evaluate: "Scoring it",
};
let timer;

function card(step) {
  const asked = step.questions.map((question) => `“${question}”`).join(", ");
  const [title, detail] = {
    label: step.id ? ["Labelled", `${asked}\n→ ${step.entry}`] : ["Unanswerable", asked],
    create: ["New entry", `${asked}\n→ ${step.answer}`],
    edit: ["Edited", `${step.before}\n→ ${step.answer}`],
    merge: ["Merged", `${step.entry}\n→ ${step.other}`],
    retire: ["Retired", step.entry], restore: ["Restored", step.entry], skip: ["Skipped", asked],
  }[step.kind];
  return make("article.card", {}, make("strong", {}, step.undone ? `To be taken back: ${title.toLowerCase()}` : title), text(detail ?? ""),
    step.fault && make("p.bad", {}, `This cannot be applied. ${step.fault}`), (!step.undone || step.fault) && button(step.undone ? "Leave it as it is" : "Undo", () => undo(step.number)));
}

function comparison({flips, live}) {
  const rows = (title, listed) => listed.length > 0 && make("details", {open: title === "Broken"}, make("summary", {}, title), listed.map((row) =>
    make("div.card", {}, text(row.left, "strong"), text(`Before: ${row.old}`), text(`Now: ${row.new}`))));
  return flips && [
    make("p", {}, `Beside ${live ? "the live version" : "the model before"}, it `, make("strong.good", {}, `fixed ${flips.now_right}`), " and ",
      make(flips.now_wrong ? "strong.bad" : "strong", {}, `broke ${flips.now_wrong}`), ` of the ${counted(flips.compared, "question")} that both were tested on.`),
    flips.objection && make("p.bad", {}, `Take care: ${flips.objection}.`),
    rows("Broken", flips.rows.broken), rows("Fixed", flips.rows.fixed),
  ];
}

export function changes(state) {
  const waiting = state.steps.filter((step) => step.waiting), earlier = state.steps.filter((step) => !step.waiting);
  const start = (label, path, enabled) => Object.assign(button(label, () => attempt(() => post(path)), "", enabled ? ".main" : ""), {disabled: !enabled});
  clearTimeout(timer);
  if (state.busy) timer = setTimeout(changed, 1000);
  const status = state.busy
    ? [make("p", {role: "status"}, `${STAGES[state.doing] ?? "Working"}… You can go on labelling meanwhile.`), make("progress", {max: state.of, value: state.done, ariaLabel: "Progress"})]
    : [make("p", {role: "status"}, state.is_live ? `The live version is ${state.live}, and has all that was applied.` : "The latest model is not live yet. Try it under Ask."), comparison(state)];
  return [
    make("section.card", {}, status, state.error && make("p.bad", {role: "alert"}, state.error),
      make("div.row", {},
        start(waiting.length ? `Apply ${counted(waiting.length, "change")}` : "Apply", "apply", !state.busy && (waiting.length > 0 || !!state.error)),
        start("Make it live", "promote", !state.busy && !state.is_live))),
    waiting.length > 0 && make("h2", {}, "Not applied yet"), waiting.map(card),
    earlier.length > 0 && make("h2", {}, "Earlier"), earlier.map(card),
  ];
}
