// Takes and undoes steps, and holds the dialogs that a step may need.
import {make, post, text} from "./asking.js";

const mine = [];  // this tab's steps, so that Undo never takes back another tab's
export const counted = (count, singular, plural = `${singular}s`) => `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
export const changed = () => dispatchEvent(new Event("changed"));

export function button(label, onclick, key, kind = "") {
  const made = make(`button${kind}`, {type: "button", onclick}, key && make("kbd", {ariaHidden: "true"}, key.toUpperCase()), " ", label);
  if (key) made.ariaKeyShortcuts = key;
  return made;
}

export function tell(words, tone = "", ...more) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(text(words, `span${tone}`), ...more);
  notice.hidden = false;
}

export async function attempt(work) {
  document.querySelector("main").inert = true;  // until it is drawn again, so that a second press does nothing
  try {
    await work();
    return true;
  } catch (error) {
    tell(error.message, ".bad");
    return false;
  } finally {
    changed();
  }
}

async function save(action, said) {
  mine.push((await post("decide", action)).number);
  tell(said, "", button("Undo", () => undo(), "u"));
}

export const decide = (action, said) => attempt(() => save(action, said));

export function undo(number = mine.at(-1)) {
  return attempt(async () => {
    await post("undo", {number});
    if (mine.includes(number)) mine.splice(mine.indexOf(number), 1);
    tell("Undone.", "", ...(mine.length ? [button("Undo the step before", () => undo(), "u")] : []));
  });
}

function dialog(title, ...content) {
  const box = make("dialog", {ariaLabel: title, onclose: () => box.remove()}, make("h2", {}, title), content);
  document.body.append(box);
  box.showModal();
  return box;
}

export function choice(entry, onclick, key) {
  const words = make("span", {}, text(entry.answer, "span"), entry.questions[0] && text(entry.questions[0], "small"));
  return button(words, onclick, key, ".choice");
}

export function pickEntry(title, then, but) {
  const results = make("div"), input = make("input", {type: "search", dir: "auto", ariaLabel: "Search the entries", placeholder: "Search the entries"});
  let shown;
  async function search() {
    const words = input.value, {entries} = await post("entries", {text: words});
    const pick = (entry) => () => { box.close(); then(entry); };
    if (words !== input.value) return;
    results.replaceChildren(...entries.filter((entry) => entry.id !== but).slice(0, 8).map((entry) => choice(entry, pick(entry))));
  }
  input.oninput = () => shown = search().catch((error) => results.replaceChildren(make("p.bad", {}, error.message)));
  const onsubmit = async (event) => { event.preventDefault(); await shown; results.querySelector("button")?.click(); };
  const box = dialog(title, make("form.row", {onsubmit}, input, button("Cancel", () => box.close())), results);
  input.oninput();
}

// The dialog stays open if saving fails, so that nothing typed is lost.
function writeAnswer(title, above, before, action, said) {
  const area = make("textarea", {rows: 6, required: true, dir: "auto", value: before, autofocus: true});
  const fault = make("p.bad", {role: "alert"}), saving = make("button.main", {}, "Save");
  async function onsubmit(event) {
    event.preventDefault();
    saving.disabled = true;
    await save(action(area.value), said).then(() => { box.close(); changed(); }, (error) => fault.textContent = error.message);
    saving.disabled = false;
  }
  const form = make("form", {onsubmit}, above, make("label", {}, "Answer", area), fault, make("div.row", {}, saving, button("Cancel", () => box.close())));
  area.onkeydown = (event) => { if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(); };
  const box = dialog(title, form);
}

export function newEntry(questions) {
  const typed = make("input", {type: "text", required: true, dir: "auto", autofocus: true});
  const above = questions.length ? make("ul", {}, questions.map((question) => text(question, "li"))) : make("p", {}, make("label", {}, "Question", typed));
  const action = (answer) => ({kind: "create", answer, questions: questions.length ? questions : [typed.value]});
  writeAnswer("New entry", above, "", action, "The new entry is saved.");
}

export function editEntry({id, answer: before, questions}) {
  const action = (answer) => ({kind: "edit", id, before, answer});
  writeAnswer("Edit the answer", text(questions[0] ?? ""), before, action, "The answer is changed.");
}
