// The dialog in which an entry is written or edited: its wordings, its answer, its link and its fields.
import {make, post} from "./asking.js";
import {button, dialog, quoted} from "./parts.js";
import {changed, rest, save, tell} from "./steps.js";

const ADDRESS = /^(https?:\/\/|www\.|\/(?!\/))[^\s@]*(\/\S*)?$/i;

// A browser takes the line breaks out of an input's value, so an untouched one gives the text that it got.
function input(ariaLabel, given = "") {
  const made = make("input", {type: "text", dir: "auto", ariaLabel, value: given.replace(/\s*\n\s*/g, " ")});
  const shown = made.value;
  return Object.assign(made, {read: () => (made.value === shown ? given : made.value.trim())});
}

// Rows that can be added and removed. `read` gives each one's texts, and the value that it started from.
function rows(legend, adding, values, inputsOf) {
  const list = make("div");
  function add(value) {
    const inputs = inputsOf(value),
      row = make(
        "div.line",
        {},
        inputs,
        button("Remove", () => row.remove()),
      );
    list.append(Object.assign(row, {read: () => ({value, texts: inputs.map((made) => made.read())})}));
    return inputs[0];
  }
  for (const value of values) add(value);
  const element = make(
    "fieldset",
    {},
    make("legend", {}, legend),
    list,
    button(adding, () => add().focus(), "", ".link"),
  );
  return {element, read: () => [...list.children].map((row) => row.read())};
}

// The dialog stays open if saving fails, and at Escape once something is typed, so that nothing is lost.
function write(title, entry, questions, stepOf) {
  const answer = make("textarea", {rows: 5, dir: "auto", value: entry.answer});
  const link = input("Link", entry.fields[entry.link]);
  const wordings = rows("Ways to ask for it", "Add a wording", questions, (question) => [
    input("Wording", question?.text),
  ]);
  const others = Object.entries(entry.fields).filter(([name]) => name !== entry.link);
  const fields = rows("Fields", "Add a field", others, ([name, value] = []) => {
    const named = input("Field's name", name);
    named.setAttribute("list", "field-names");
    return [
      Object.assign(named, {placeholder: "Name"}),
      Object.assign(input("Field's value", value), {placeholder: "Value"}),
    ];
  });
  const fault = make("p.bad", {role: "alert"}),
    saving = make("button.main", {}, "Save");

  function read() {
    const asked = wordings.read().map(({value, texts: [text]}) => ({text, original: value?.original ?? text}));
    const pairs = [...fields.read().map((row) => row.texts), [entry.link, link.read()]];
    return {
      answer: answer.value.trim(),
      asked: asked.filter(({text}) => text),
      pairs: pairs.filter(([, value]) => value),
    };
  }
  function checked({answer, asked, pairs}) {
    if (!answer) throw new Error("Write an answer first.");
    if (asked.length === 0 && (questions.length > 0 || !entry.id))
      throw new Error("Give at least one way to ask for it.");
    if (link.read() && link.read() !== entry.fields[entry.link] && !ADDRESS.test(link.read()))
      throw new Error("A link is an address, such as https://example.com/help.");
    if (pairs.some(([name]) => !name)) throw new Error("Give each field a name.");
    if (new Map(pairs).size < pairs.length) throw new Error("Two fields have the same name.");
    return {answer, asked, fields: Object.fromEntries(pairs)};
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (saving.disabled) return;
    saving.disabled = true;
    try {
      const step = stepOf(checked(read()));
      if (step) await save(...step);
      rest();
      box.close();
      changed();
    } catch (error) {
      fault.textContent = error.message;
    }
    saving.disabled = false;
  }

  const form = make(
    "form",
    {onsubmit},
    wordings.element,
    make("label", {}, "Answer", answer),
    make("p", {}, make("label", {}, "Link, if it has one", link)),
    fields.element,
    make(
      "datalist",
      {id: "field-names"},
      entry.names.map((value) => make("option", {value})),
    ),
    make(
      "footer",
      {},
      fault,
      make(
        "div.row",
        {},
        saving,
        button("Cancel", () => box.close()),
      ),
    ),
  );
  const box = dialog(title, form),
    untouched = JSON.stringify(read());
  function guard(event) {
    if (JSON.stringify(read()) === untouched) return;
    event.preventDefault();
    fault.textContent = "This is not saved yet. Save it, or drop it with Cancel.";
  }
  function onkeydown(event) {
    if (event.key === "Escape") guard(event);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }
  // These listen on the window, since the focus leaves the dialog with a row that is removed.
  const open = new AbortController();
  addEventListener("keydown", onkeydown, {signal: open.signal});
  addEventListener("beforeunload", guard, {signal: open.signal});
  box.addEventListener("cancel", guard);
  box.addEventListener("close", () => open.abort());
  if (questions.some((question) => question)) answer.focus();
}

async function opened(id, then) {
  try {
    const entry = await post("entry", {text: id});
    if (!document.querySelector("dialog[open]")) then(entry);
  } catch (error) {
    tell(error.message, ".bad");
  }
}

export function newEntry({questions = [], originals = questions, again = false} = {}) {
  const given = questions.map((text, n) => ({text, original: originals[n]}));
  const stepOf = ({answer, asked, fields}) => [
    {
      kind: "create",
      answer,
      fields,
      again,
      questions: asked.map(({text}) => text),
      originals: asked.map(({original}) => original),
    },
    `The new entry ${quoted(answer)} is saved.`,
  ];
  return opened("", (blank) => write("New entry", blank, given.length > 0 ? given : [undefined], stepOf));
}

function edit(entry, {answer, asked, fields}) {
  const texts = asked.map(({text}) => text),
    [now, before] = [fields, entry.fields].map((all) => new Map(Object.entries(all)));
  const names = [...new Set([...now.keys(), ...before.keys()])].filter((name) => now.get(name) !== before.get(name));
  const valuesIn = (all) => Object.fromEntries(names.map((name) => [name, all.get(name) ?? ""]));
  const isRewritten = answer !== entry.answer.replace(/\r\n?/g, "\n").trim();
  const questions = texts.filter((text) => !entry.questions.includes(text));
  const removed = entry.questions.filter((text) => !texts.includes(text));
  const action = {
    kind: "edit",
    id: entry.id,
    questions,
    removed,
    fields: valuesIn(now),
    fields_before: valuesIn(before),
  };
  if (isRewritten) Object.assign(action, {answer, before: entry.answer});
  return isRewritten || names.length + questions.length + removed.length > 0
    ? [action, `${quoted(answer)} is changed.`]
    : null;
}

export const editEntry = ({id}) =>
  opened(id, (entry) =>
    write(
      "Edit the entry",
      entry,
      entry.questions.map((text) => ({text})),
      (written) => edit(entry, written),
    ),
  );
