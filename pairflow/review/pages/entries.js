import {fieldsOf, make, post, text} from "./asking.js";
import {editEntry, newEntry} from "./editor.js";
import {button, counted, listOf, quoted, searchable, tick} from "./parts.js";
import {pickEntry} from "./picker.js";
import {decide} from "./steps.js";

const wanted = {text: "", retired: false, start: 0};

export const merge = (entry, into) =>
  decide(
    {kind: "merge", id: entry.id, into: into.id},
    `${quoted(entry.answer)} is merged into ${quoted(into.answer)}.`,
  );

export function entryCard(entry, retired = false) {
  const name = quoted(entry.answer),
    more = entry.wordings - entry.questions.length;
  const actions = retired
    ? [button("Restore", () => decide({kind: "restore", id: entry.id}, `${name} is back.`))]
    : [
        button("Edit", () => editEntry(entry)),
        button("Merge", () =>
          pickEntry(`Which entry stays, and gets the wordings of ${name}?`, (into) => merge(entry, into), entry.id),
        ),
        button("Retire", () => decide({kind: "retire", id: entry.id}, `${name} is retired.`)),
      ];
  return make(
    "article.card",
    {},
    text(entry.questions[0] ?? "", "strong"),
    text(entry.answer),
    fieldsOf(entry),
    make(
      "details",
      {},
      make("summary.soft", {}, counted(entry.wordings, "wording")),
      listOf(entry.questions),
      more > 0 && make("p.soft", {}, `Edit shows the other ${more}.`),
    ),
    make("div.row", {}, actions),
  );
}

export async function entries() {
  const retired = make("input", {type: "checkbox", checked: wanted.retired});
  const load = (body) => post("entries", Object.assign(body, {retired: retired.checked}));
  const draw = (page) => [
    make("p.soft", {}, page.count ? `${counted(page.count, "entry", "entries")}.` : "No entry fits."),
    page.entries.map((entry) => entryCard(entry, wanted.retired)),
  ];
  return {
    content: await searchable(
      "Search the entries",
      wanted,
      load,
      draw,
      tick(retired, "Retired"),
      button("New entry", () => newEntry(), "n"),
    ),
  };
}
