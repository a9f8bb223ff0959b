// Small parts that several views are made of.
import {make, text} from "./asking.js";

const LONG = 220;

export const counted = (count, singular, plural = `${singular}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
export const dated = (seconds) =>
  new Date(1000 * seconds).toLocaleString("en", {dateStyle: "medium", timeStyle: "short"});
export const listOf = (texts) =>
  make(
    "ul",
    {},
    texts.map((words) => text(words, "li")),
  );
export const tick = (box, label) => make("label.tick", {}, box, label);

function shortened(words, most) {
  const letters = [...words.replace(/\s+/g, " ")];
  return letters.slice(0, most).join("") + (letters.length > most ? "…" : "");
}

export const quoted = (words) => `“${shortened(words, 50)}”`;

export function button(label, onclick, key, kind = "") {
  const made = make(
    `button${kind}`,
    {type: "button", onclick},
    key && make("kbd", {ariaHidden: "true"}, key.toUpperCase()),
    " ",
    label,
  );
  if (key) made.ariaKeyShortcuts = key;
  return made;
}

// A long answer is cut short, and has a button of its own that shows the rest and decides nothing.
export function choice(entry, onclick, key) {
  const isLong = entry.answer.length > LONG || entry.answer.split("\n").length > 4;
  const answer = text(isLong ? shortened(entry.answer, LONG) : entry.answer, "span");
  const words = make("span", {}, answer, entry.questions[0] && text(entry.questions[0], "small"));
  const expand = ({currentTarget}) => {
    answer.textContent = entry.answer;
    currentTarget.remove();
  };
  return make(
    "div",
    {},
    button(words, onclick, key, ".choice"),
    isLong && button("Read the whole answer", expand, "", ".link"),
  );
}

export function dialog(title, ...content) {
  const box = make("dialog", {ariaLabel: title, onclose: () => box.remove()}, make("h2", {}, title), content);
  document.body.append(box);
  box.showModal();
  return box;
}

// A list with a search box and pages. `wanted` holds the words and the page from one drawing to the next.
export async function searchable(label, wanted, load, draw, ...controls) {
  const input = make("input", {type: "search", dir: "auto", value: wanted.text, ariaLabel: label, placeholder: label});
  const results = make("div");
  let latest = 0;
  async function show(start) {
    const turn = ++latest,
      page = await load(Object.assign(wanted, {text: input.value, start}));
    if (turn !== latest) return;
    const turnTo = (name, to) => button(name, () => again(to).then(() => input.scrollIntoView({block: "end"})));
    const end = Math.min(page.count, page.start + page.size);
    const pager =
      page.count > page.size &&
      make(
        "div.row",
        {},
        page.start > 0 && turnTo("Previous page", page.start - page.size),
        make("span.soft", {}, `${page.start + 1} to ${end} of ${page.count.toLocaleString("en")}`),
        end < page.count && turnTo("Next page", end),
      );
    results.replaceChildren(make("div", {}, draw(page), pager));
  }
  const again = (start) => show(start).catch((error) => results.replaceChildren(make("p.bad", {}, error.message)));
  await show(wanted.start);
  return [make("div.row", {oninput: () => again(0)}, input, controls), results];
}
