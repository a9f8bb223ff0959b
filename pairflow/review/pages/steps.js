// Takes and undoes steps, and says what became of them.
import {post, text} from "./asking.js";
import {button, counted, quoted} from "./parts.js";

const SETTLE_MS = 600; // longer than a double click, and shorter than it takes to read a card
const mine = []; // this tab's steps, so that Undo never takes back another tab's
let settling;

// Has the page drawn again.
export const changed = () => dispatchEvent(new Event("changed"));

// Buttons rest from a decision until its result has been on the screen for a moment.
export function rest() {
  clearTimeout(settling);
  document.body.ariaBusy = "true";
}

export function settle() {
  clearTimeout(settling);
  if (document.body.ariaBusy) settling = setTimeout(() => document.body.removeAttribute("aria-busy"), SETTLE_MS);
}

export function tell(words, tone = "", ...more) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(text(words, `span${tone}`), ...more);
  notice.hidden = false;
}

export async function attempt(work) {
  rest();
  try {
    await work();
  } catch (error) {
    tell(error.message, ".bad");
  } finally {
    changed();
  }
}

export async function save(action, said) {
  mine.push((await post("decide", action)).number);
  tell(
    said,
    "",
    button("Undo", () => undo(), "u"),
  );
}

export const decide = (action, said) => attempt(() => save(action, said));

// Gives questions to an entry; or, with none, marks them as unanswerable.
export function label(entry, asked) {
  const which = asked.questions.length > 1 ? counted(asked.questions.length, "question") : quoted(asked.questions[0]);
  const said = entry ? `${which} given to ${quoted(entry.answer)}.` : `${which} marked as unanswerable.`;
  return decide({kind: "label", id: entry?.id ?? null, ...asked}, said);
}

export function undo(number = mine.at(-1)) {
  return attempt(async () => {
    await post("undo", {number});
    if (mine.includes(number)) mine.splice(mine.indexOf(number), 1);
    tell("Undone.", "", ...(mine.length ? [button("Undo the step before", () => undo(), "u")] : []));
  });
}
