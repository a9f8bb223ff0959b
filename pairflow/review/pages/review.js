import {askingForm, make, post, text} from "./asking.js";
import {changes} from "./changes.js";
import {entries} from "./entries.js";
import {decided, inbox} from "./inbox.js";
import {button} from "./parts.js";
import {relabelling} from "./picker.js";
import {problems} from "./problems.js";
import {label, settle, tell} from "./steps.js";
import {versions} from "./versions.js";

const asking = askingForm((question) => post("ask", {text: question}), {
  underVerdict: ({question}) => [make("p.soft", {}, "If none of these is right:"), relabelling(question)],
  underAnswer: (entry, {question}) =>
    make(
      "div.row",
      {},
      button("This is the right answer", () => label(entry, {questions: [question], again: true})),
    ),
});
const ask = () => ({
  content: [make("p.soft", {}, "The latest model answers here. It knows your changes once they are applied."), asking],
});

// A view gives its `content`. It may ask to be shown `fromTop`, and to be fetched `againIn` some milliseconds.
// It is then not drawn again as long as its `sameAs` stays the same.
const VIEWS = {
  inbox: ["Inbox", inbox],
  decided: ["Labelled and skipped questions", decided],
  ask: ["Ask a question", ask],
  entries: ["Entries", entries],
  problems: ["Problems", problems],
  changes: ["Changes", changes],
  versions: ["Versions", versions],
};
const main = document.querySelector("main"),
  notice = document.getElementById("notice");
let latest = 0,
  drawn,
  polling,
  hasFailed = false;

function showAbout({name, waiting, user, signed_in: signedIn}) {
  document.title = `Review ${name}`;
  document.getElementById("name").textContent = document.title;
  document.getElementById("pending").textContent = waiting ? ` (${waiting})` : "";
  const signOut = () => post("logout").finally(() => location.reload());
  const line = document.getElementById("user");
  if (user && !line.hasChildNodes())
    line.append(text(`Signed in as ${user}.`, "span"), signedIn ? button("Sign out", signOut, "", ".link") : "");
}

function draw(name, {content, fromTop}, moved) {
  const heading = make("h1", {tabIndex: -1}, VIEWS[name][0]),
    focused = main.contains(document.activeElement);
  main.replaceChildren(make("div", {}, heading, content));
  if (moved || fromTop) document.getElementById("view").scrollTo(0, 0);
  if (moved || focused || document.activeElement === document.body)
    (name === "ask" ? asking.querySelector("input") : heading).focus({preventScroll: true});
}

async function show({moved = false, polled = false} = {}) {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "inbox",
    turn = ++latest;
  clearTimeout(polling);
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${name === "decided" ? "inbox" : name}` ? "page" : null;
  let againIn = 3000;
  try {
    const [about, view] = await Promise.all([post("about"), VIEWS[name][1]()]);
    if (turn !== latest) return;
    showAbout(about);
    if (!(polled && view.sameAs && view.sameAs === drawn)) draw(name, view, moved);
    if (hasFailed) notice.hidden = true;
    [drawn, againIn, hasFailed] = [view.sameAs, view.againIn, false];
  } catch (error) {
    if (turn !== latest) return;
    if (moved || drawn) draw(name, {}, moved); // what it said of the project may no longer be true
    tell(error.message, ".bad", error.status === 401 ? make("a", {href: "login", target: "_blank"}, "Sign in") : "");
    [drawn, hasFailed] = [null, true];
  }
  if (againIn) polling = setTimeout(() => show({polled: true}), againIn);
  if (!polled) settle();
}

// While a decision is saved, and for a moment after, a second click or key would hit what nobody has seen.
addEventListener(
  "click",
  (event) => {
    if (document.body.ariaBusy && event.target.closest("main button, #notice button")) event.stopPropagation();
  },
  {capture: true},
);
addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=file])");
  if (
    typing ||
    event.repeat ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    document.querySelector("dialog[open]")
  )
    return;
  const pressed = [...document.querySelectorAll("button")].find(
    (candidate) => candidate.ariaKeyShortcuts === event.key.toLowerCase() && candidate.checkVisibility(),
  );
  if (!pressed) return;
  event.preventDefault();
  pressed.click();
});
addEventListener("hashchange", () => {
  notice.hidden = true;
  show({moved: true});
});
addEventListener("changed", () => show());
show({moved: true});
