import {make, post, text} from "./asking.js";
import {attempt, button, choice, counted, decide, newEntry, pickEntry, tell} from "./steps.js";

function badges(card) {
  const badge = (kind, words) => make(`span.badge${kind}`, {}, words);
  return make("div.row", {},
    card.count > 1 && badge("", `asked ${card.count.toLocaleString("en")} times`),
    card.declined && badge(".unsure", "not answered"),
    card.wrong > 0 && badge(".bad", "marked wrong by a user"),
    card.drawn > 0 && badge("", "drawn at random, to measure the FAQ"));
}

function current(card) {
  const boxes = card.questions.map(() => make("input", {type: "checkbox", checked: true, hidden: card.questions.length < 2}));
  const ticked = (then) => () => {
    const questions = card.questions.filter((_, n) => boxes[n].checked).map((question) => question.text);
    return questions.length ? then(questions) : tell("Tick at least one question.", ".bad");
  };
  const label = (entry) => ticked((questions) => decide(
    {kind: "label", id: entry?.id ?? null, questions, drawn: card.drawn},
    `${counted(questions.length, "question")} ${entry ? "given to that entry" : "marked as unanswerable"}.`));
  return make("section.card.first", {ariaLabel: "The questions to label"},
    badges(card),
    card.questions.map((question, n) => make("label.question", {}, boxes[n], text(question.text, "span"), question.count > 1 && make("small", {}, `× ${question.count}`))),
    make("p.soft", {}, card.questions.length > 1 ? "Which entry answers these? Untick any that do not belong." : "Which entry answers this?"),
    card.suggested.map((entry, n) => choice(entry, label(entry), `${n + 1}`)),
    make("div.row", {},
      button("Another entry", () => pickEntry("Which entry answers it?", (entry) => label(entry)()), "s"),
      button("New entry", ticked(newEntry), "n"),
      button("Unanswerable", label(null), "x"),
      button("Skip", ticked((questions) => decide({kind: "skip", questions}, "Skipped.")), "k")));
}

function uploading() {
  const onchange = ({target: {files: [file]}}) => file && attempt(async () => {
    const reader = new FileReader();
    await new Promise((done, fail) => Object.assign(reader, {onload: done, onerror: fail}).readAsDataURL(file));
    const {count} = await post("upload", {name: file.name.slice(-100), data: reader.result.split(",").at(-1)});
    tell(`${counted(count, "question")} added to the inbox.`);
  });
  return make("label", {}, make("h2", {}, "Add questions from a file"),
    make("p.soft", {}, "A spreadsheet or a text file, with all the questions as they came, one in each row."),
    make("input", {type: "file", onchange}));
}

export async function inbox() {
  const {cards: [first, ...next], waiting, logged} = await post("inbox");
  const empty = logged ? "Every question has been looked at." : "There are no questions to look at. Add some below.";
  return [
    make("p.soft", {}, first ? `${counted(waiting, "question waits", "questions wait")}, the most useful first.` : empty),
    first && current(first),
    next.length > 0 && make("h2", {}, "Next"),
    next.slice(0, 4).map((card) => make("div.card", {}, text(card.questions[0].text, "span"),
      card.questions.length > 1 && make("small", {}, ` and ${card.questions.length - 1} like it`))),
    uploading(),
  ];
}
