import {fieldsOf, make, post, text} from "./asking.js";
import {button, counted, decide, editEntry, newEntry, pickEntry} from "./steps.js";

const wanted = {text: "", retired: false};
const merge = (entry, into) => decide({kind: "merge", id: entry.id, into: into.id}, "The two entries are now one.");

function card(entry, retired) {
  const actions = retired ? [button("Restore", () => decide({kind: "restore", id: entry.id}, "The entry is back."))] : [
    button("Edit", () => editEntry(entry)),
    button("Merge", () => pickEntry("Which entry stays, and gets its wordings?", (into) => merge(entry, into), entry.id)),
    button("Retire", () => decide({kind: "retire", id: entry.id}, "The entry is retired.")),
  ];
  return make("article.card", {}, text(entry.questions[0] ?? "", "strong"), text(entry.answer), fieldsOf(entry),
    make("details", {}, make("summary.soft", {}, counted(entry.wordings, "wording")), make("ul", {}, entry.questions.map((question) => text(question, "li")))),
    make("div.row", {}, actions));
}

export async function entries() {
  const results = make("div"), input = make("input", {type: "search", dir: "auto", value: wanted.text, ariaLabel: "Search the entries", placeholder: "Search the entries"});
  const retired = make("input", {type: "checkbox", checked: wanted.retired});
  let latest = 0;
  async function search() {
    const turn = ++latest, {entries, count} = await post("entries", Object.assign(wanted, {text: input.value, retired: retired.checked}));
    const more = count > entries.length ? `, of which the first ${entries.length} are shown` : "";
    if (turn === latest) results.replaceChildren(make("p.soft", {}, `${counted(count, "entry", "entries")}${more}.`), ...entries.map((entry) => card(entry, wanted.retired)));
  }
  input.oninput = retired.onchange = () => search().catch((error) => results.replaceChildren(make("p.bad", {}, error.message)));
  await search();
  return [make("div.row", {}, input, make("label.row", {}, retired, "Retired"), button("New entry", () => newEntry([]), "n")), results];
}

export async function problems() {
  const {confused, few, few_count: fewCount, topics} = await post("problems");
  const part = (title, why, cards) => [make("h2", {}, title), make("p.soft", {}, cards.length ? why : "None were found."), cards];
  return [
    part("Topics with no entry", "People ask these, and nothing fits.", topics.slice(0, 10).map((topic) => {
      const questions = topic.questions.map((question) => question.text);
      return make("article.card", {}, make("small", {}, `Asked ${topic.count} times`), make("ul", {}, questions.map((question) => text(question, "li"))), button("New entry", () => newEntry(questions)));
    })),
    part("Entries that are taken for each other", "If two say the same, merge them. Else give each more wordings.", confused.slice(0, 10).map(({entries: [right, given], count, question}) =>
      make("article.card", {}, make("small", {}, `${counted(count, "time")}, as for`), text(question),
        make("small", {}, "The right answer"), text(right.answer), make("small", {}, "The answer given"), text(given.answer),
        button("Merge, and keep the first", () => merge(given, right))))),
    part("Entries with few wordings", `${counted(fewCount, "entry has", "entries have")} under three. To add one, ask it in other words under Ask.`, few.slice(0, 10).map((entry) => card(entry, false))),
  ];
}
