// Finds an entry in a dialog.
import {make, post} from "./asking.js";
import {newEntry} from "./editor.js";
import {button, choice, dialog} from "./parts.js";
import {label} from "./steps.js";

export function pickEntry(title, then, but) {
  const input = make("input", {
    type: "search",
    dir: "auto",
    ariaLabel: "Search the entries",
    placeholder: "Search the entries",
  });
  const results = make("div");
  let shown;
  async function search() {
    const words = input.value,
      {entries, count} = await post("entries", {text: words});
    if (words !== input.value) return;
    const pick = (entry) => () => {
      if (!box.open) return;
      box.close();
      then(entry);
    };
    const others = entries.filter((entry) => entry.id !== but);
    const note =
      others.length === 0
        ? "No entry fits those words."
        : count > entries.length && "There are more. Search to find them.";
    results.replaceChildren(
      make(
        "div",
        {},
        others.map((entry) => choice(entry, pick(entry))),
        make("p.soft", {}, note),
      ),
    );
  }
  input.oninput = () => {
    shown = search().catch((error) => results.replaceChildren(make("p.bad", {}, error.message)));
  };
  async function onsubmit(event) {
    event.preventDefault();
    const words = input.value;
    await shown;
    if (words.trim() && words === input.value) results.querySelector("button.choice")?.click();
  }
  const box = dialog(
    title,
    make(
      "form.row",
      {onsubmit},
      input,
      button("Cancel", () => box.close()),
    ),
    results,
  );
  input.oninput();
}

// The ways to overrule what was decided of one question.
export function relabelling(question) {
  const asked = {questions: [question], again: true};
  return make(
    "div.row",
    {},
    button("Another entry", () => pickEntry("Which entry answers it?", (entry) => label(entry, asked))),
    button("New entry", () => newEntry(asked)),
    button("Unanswerable", () => label(null, asked)),
  );
}
