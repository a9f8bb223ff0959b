import {askingForm, make, post} from "./asking.js";
import {changes} from "./changes.js";
import {entries, problems} from "./entries.js";
import {inbox} from "./inbox.js";
import {button, decide, tell} from "./steps.js";

const teach = ({id}, {question, confidence}) => confidence < 1 && make("div.row", {},
  button("This is the right answer", () => decide({kind: "label", id, questions: [question]}, "The question is given to that entry.")));
const asking = askingForm((text) => post("ask", {text}), teach);
const VIEWS = {inbox: ["Inbox", inbox], ask: ["Ask a question", () => asking], entries: ["Entries", entries], problems: ["Problems", problems], changes: ["Changes", changes]};
const main = document.querySelector("main");
let latest = 0;

async function show(moved) {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "inbox";
  const turn = ++latest, [title, view] = VIEWS[name];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  try {
    const state = await post("changes"), content = await view(state);
    if (turn !== latest) return;
    const waiting = state.steps.filter((step) => step.waiting).length;
    document.title = document.getElementById("name").textContent = `Review ${state.name}`;
    document.getElementById("pending").textContent = waiting ? ` (${waiting})` : "";
    const heading = make("h1", {tabIndex: -1}, title), focused = main.contains(document.activeElement);
    main.replaceChildren(make("div", {}, heading, content));
    main.inert = false;
    if (moved || focused || document.activeElement === document.body) (name === "ask" ? asking.querySelector("input") : heading).focus({preventScroll: true});
  } catch (error) {
    tell(error.message, ".bad");
  } finally {
    if (turn === latest) main.inert = false;
  }
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=checkbox], [type=file])");
  if (typing || main.inert || event.repeat || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const pressed = [...document.querySelectorAll("button")].find((candidate) => candidate.ariaKeyShortcuts === event.key.toLowerCase() && candidate.checkVisibility());
  if (pressed) { event.preventDefault(); pressed.click(); }
});
addEventListener("hashchange", () => { document.getElementById("notice").hidden = true; show(true); });
addEventListener("changed", () => show(false));
show(true);
