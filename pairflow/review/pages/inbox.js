import {make, post, text} from "./asking.js";
import {newEntry} from "./editor.js";
import {button, choice, counted, quoted, searchable} from "./parts.js";
import {pickEntry, relabelling} from "./picker.js";
import {decide, label, tell} from "./steps.js";
import {uploading} from "./upload.js";

// What the reviewer has unticked and edited on the present card. It outlasts a failed save.
const unticked = new Set(),
  edited = new Map();
const wanted = {text: "", start: 0};
let presented;

function badges(card) {
  const badge = (kind, words) => make(`span.badge${kind}`, {}, words);
  return make(
    "div.row",
    {},
    card.count > 1 && badge("", `asked ${card.count.toLocaleString("en")} times`),
    card.declined && badge(".unsure", "not answered"),
    card.wrong > 0 && badge(".bad", card.returned ? "marked wrong since it was reviewed" : "marked wrong by a user"),
    card.drawn > 0 && badge("", "drawn at random, to measure the FAQ"),
  );
}

function questionRow({text: original, count}, alone) {
  const onchange = () => unticked[box.checked ? "delete" : "add"](original);
  const box = make("input", {type: "checkbox", checked: alone || !unticked.has(original), hidden: alone, onchange});
  const words = text(original, "span");
  function startEditing() {
    const value = edited.get(original) ?? original.replace(/\s+/g, " ");
    const field = make("input", {type: "text", dir: "auto", ariaLabel: "The question", value});
    field.oninput = () => edited.set(original, field.value);
    field.onkeydown = (event) => ["Enter", "Escape"].includes(event.key) && field.blur();
    words.replaceWith(field);
    editing.remove();
    field.focus();
  }
  const editing = Object.assign(button("Edit", startEditing, "", ".link"), {ariaLabel: `Edit ${quoted(original)}`});
  const row = make(
    "div.question",
    {},
    make("label", {}, box, words),
    count > 1 && make("small", {}, `× ${count}`),
    editing,
  );
  if (edited.has(original)) startEditing();
  return row;
}

function current(card) {
  const alone = card.questions.length === 1;
  const ticked = (then) => () => {
    const originals = card.questions.map((question) => question.text).filter((words) => alone || !unticked.has(words));
    if (originals.length === 0) return tell("Tick at least one question.", ".bad");
    return then({originals, questions: originals.map((words) => edited.get(words) ?? words)});
  };
  const give = (entry) => ticked((asked) => label(entry, {...asked, drawn: card.drawn}));
  const skip = ({originals}) => decide({kind: "skip", questions: originals}, `Skipped ${quoted(originals[0])}.`);
  return make(
    "section.card.first",
    {ariaLabel: "The questions to label"},
    badges(card),
    card.questions.map((question) => questionRow(question, alone)),
    make(
      "p.soft",
      {},
      alone ? "Which entry answers this?" : "Which entry answers these? Untick any that do not belong.",
    ),
    card.suggested.map((entry, n) => choice(entry, give(entry), `${n + 1}`)),
    make(
      "div.row",
      {},
      button("Another entry", () => pickEntry("Which entry answers it?", (entry) => give(entry)()), "s"),
      button("New entry", ticked(newEntry), "n"),
      button("Unanswerable", give(null), "x"),
      button("Skip", ticked(skip), "k"),
    ),
  );
}

export async function inbox() {
  const {
    cards: [first, ...next],
    waiting,
    logged,
    uploads,
  } = await post("inbox");
  const texts = first?.questions.map((question) => question.text) ?? [],
    isNew = JSON.stringify(texts) !== presented;
  if (isNew) unticked.clear();
  presented = JSON.stringify(texts);
  const empty = logged ? "Every question has been looked at." : "There are no questions to look at. Add some below.";
  const content = [
    make(
      "p.soft",
      {},
      first ? `${counted(waiting, "question waits", "questions wait")}, the most useful first.` : empty,
      " ",
      make("a", {href: "#decided"}, "Labelled and skipped questions"),
    ),
    first && current(first),
    next.length > 0 && make("h2", {}, "Next"),
    next
      .slice(0, 4)
      .map((card) =>
        make(
          "div.card",
          {},
          text(card.questions[0].text, "span"),
          card.questions.length > 1 && make("small", {}, ` and ${card.questions.length - 1} like it`),
        ),
      ),
    uploading(uploads),
  ];
  return {content, fromTop: isNew};
}

export async function decided() {
  const card = ({text: question, skipped, unanswerable, entries}) =>
    make(
      "article.card",
      {},
      text(question, "strong"),
      entries.map((entry) => text(`→ ${entry.answer}`)),
      entries.length === 0 &&
        make("p.soft", {}, skipped ? "Skipped" : unanswerable ? "Marked as unanswerable" : "Its entry is retired"),
      relabelling(question),
    );
  const draw = (page) => [
    make("p.soft", {}, `${counted(page.count, "question")}, the latest first.`),
    page.questions.map(card),
  ];
  return {content: await searchable("Search the questions", wanted, (body) => post("decided", body), draw)};
}
