import {make, post, text} from "./asking.js";
import {button, counted, dated} from "./parts.js";
import {attempt, undo} from "./steps.js";

const STAGES = {
  ingest: "Reading the entries",
  faq_mine: "Learning the wordings",
  faq_train: "Learning the wordings",
  faq_select: "Fitting the model",
  faq_evaluate: "Scoring it",
  card: "Describing the data",
  report: "Writing the report",
};

// Starts one of the server's jobs, which the view then follows.
export function jobButton(label, path, body, enabled, kind = "") {
  return Object.assign(
    button(label, () => attempt(() => post(path, body)), "", kind),
    {disabled: !enabled},
  );
}

// The project may change in a terminal too, so a view of its state keeps looking.
export const following = (state, content) => ({
  content,
  againIn: state.busy ? 1000 : 3000,
  sameAs: JSON.stringify(state),
});

export function standing(state) {
  if (state.busy) {
    const doing = state.elsewhere ? "A run is under way in the project" : (STAGES[state.doing] ?? "Working");
    return [
      make("p", {role: "status"}, `${doing}… You can go on labelling meanwhile.`),
      !state.elsewhere && make("progress", {max: state.of, value: state.done, ariaLabel: "Progress"}),
    ];
  }
  const live = state.live ? `The live version is ${state.live}` : "No version is live";
  const said = !state.built
    ? `${live}. The model has not been built from the latest changes. Apply builds it.`
    : state.is_live
      ? `${live}, and has all that was applied.`
      : `${live}. The latest model is not live yet. Try it under Ask.`;
  return [
    make("p", {role: "status"}, said),
    state.built && !state.reported && make("p.soft", {}, "The report is out of date. Apply writes it again."),
    state.error && make("p.bad", {role: "alert"}, state.error),
  ];
}

function stepCard(step) {
  const listed = (questions) => questions.map((question) => `“${question}”`).join(", "),
    asked = listed(step.questions);
  const fields = Object.entries(step.fields).map(([name, value]) =>
    value ? `${name}: ${value}` : `${name} is removed`,
  );
  const edits = [
    step.answer ? `${step.before}\n→ ${step.answer}` : step.entry,
    asked && `Added ${asked}`,
    step.removed.length > 0 && `Removed ${listed(step.removed)}`,
  ];
  const [title, ...details] = {
    label: step.id ? ["Labelled", `${asked}\n→ ${step.entry}`] : ["Unanswerable", asked],
    create: ["New entry", `${asked}\n→ ${step.answer}`, ...fields],
    edit: ["Edited", ...edits, ...fields],
    merge: ["Merged", `${step.entry}\n→ ${step.other}`],
    retire: ["Retired", step.entry],
    restore: ["Restored", step.entry],
    skip: ["Skipped", asked],
  }[step.kind];
  const when = [step.by && `by ${step.by}`, step.time > 1e9 && dated(step.time)]; // an earlier release kept no time
  return make(
    "article.card",
    {},
    make("strong", {}, step.undone ? `To be taken back: ${title.toLowerCase()}` : title),
    " ",
    text(when.filter(Boolean).join(", "), "small"),
    text(details.filter(Boolean).join("\n")),
    step.fault && make("p.bad", {}, `This cannot be applied. ${step.fault}`),
    (!step.undone || step.fault) && button(step.undone ? "Leave it as it is" : "Undo", () => undo(step.number)),
  );
}

export function comparison({flips, live, objection}) {
  if (!flips) return null;
  const card = (row, now) =>
    make("div.card", {}, text(row.left, "strong"), text(`Before: ${row.old}`), text(`${now}: ${row.new}`));
  const rows = (title, listed, count, now = "Now") =>
    count > 0 &&
    make(
      "details",
      {open: title === "Broken", ariaLabel: title},
      make("summary", {}, `${title} (${count > listed.length ? `the first ${listed.length} of ` : ""}${count})`),
      listed.map((row) => card(row, now)),
    );
  return [
    make(
      "p",
      {},
      `Beside ${live ? "the live version" : "the committed model"}, it `,
      make("strong.good", {}, `fixed ${flips.now_right}`),
      " and ",
      make(flips.now_wrong ? "strong.bad" : "strong", {}, `broke ${flips.now_wrong}`),
      ` of the ${counted(flips.compared, "labelled question")}.`,
      flips.edited > 0 && ` ${counted(flips.edited, "answer has", "answers have")} a new text.`,
    ),
    make("p.soft", {}, flips.held_out),
    objection && make("p.bad", {}, `Take care: ${objection}.`),
    rows("Broken", flips.rows.broken, flips.now_wrong),
    rows("Fixed", flips.rows.fixed, flips.now_right),
    rows("Still right, but only in these very words", flips.rows.weaker, flips.weaker, "If it were new"),
  ];
}

export async function changes() {
  const state = await post("changes");
  const waiting = state.steps.filter((step) => step.waiting),
    earlier = state.steps.filter((step) => !step.waiting);
  const canApply = !state.busy && (waiting.length > 0 || !state.reported || Boolean(state.error));
  const canPromote = !state.busy && state.built && !state.is_live;
  return following(state, [
    make(
      "section.card",
      {},
      standing(state),
      comparison(state),
      make(
        "div.row",
        {},
        jobButton(
          waiting.length ? `Apply ${counted(waiting.length, "change")}` : "Apply",
          "apply",
          {},
          canApply,
          canApply ? ".main" : "",
        ),
        jobButton("Make it live", "promote", {}, canPromote, canPromote ? ".main" : ""),
      ),
    ),
    waiting.length > 0 && make("h2", {}, "Not applied yet"),
    waiting.map(stepCard),
    earlier.length > 0 && make("h2", {}, "Earlier"),
    earlier.map(stepCard),
  ]);
}
