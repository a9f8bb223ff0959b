// The part of a page that asks a question. Users' texts only ever become text nodes.

export function make(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const text = (words, tag = "p") => make(`${tag}.text`, {dir: "auto"}, words);

export async function post(path, body = {}, headers = {}) {
  let reply;
  try {
    const sent = {"Content-Type": "application/json", ...headers};
    reply = await fetch(path, {method: "POST", headers: sent, body: JSON.stringify(body)});
  } catch {
    throw new Error("The service does not answer. It may have been stopped.");
  }
  const content = await reply.json().catch(() => ({}));
  if (reply.ok) return content;
  const down = reply.status >= 500 ? "The service cannot answer at the moment. " : "";
  throw Object.assign(new Error(down + (content.detail ?? "")), {status: reply.status});
}

export function fieldsOf(entry) {
  const shown = Object.entries(entry.fields).filter(([name]) => name !== "html");
  const linked = (value) =>
    /^https?:\/\/\S+$/i.test(value) ? make("a", {href: value, target: "_blank", rel: "noreferrer"}, value) : value;
  const listed = shown.map(([name, value]) => [` · ${name}: `, linked([value].flat().join(", "))]);
  return text([`Entry ${entry.id}`, listed], "small");
}

function verdict({confident, confidence}) {
  const chance = `about ${Math.min(99, Math.max(1, Math.round(100 * confidence)))} in 100`;
  if (!confident) return ["unsure", "Nothing fits well.", "This is only the nearest answer."];
  if (confidence === 1) return ["good", "Sure.", "The FAQ has this very question."];
  return ["good", confidence >= 0.85 ? "Sure." : "Fairly sure.", `The chance that this is right is ${chance}.`];
}

function shown(reply, {underAnswer, underVerdict}) {
  if (reply.answers.length === 0) return [make("p", {}, "The FAQ has no answer at the moment."), underVerdict(reply)];
  const [tone, short, why] = verdict(reply),
    [first, ...others] = reply.answers;
  const card = (answer, kind) =>
    make(`div.card${kind}`, {}, text(answer.answer), fieldsOf(answer), underAnswer(answer, reply));
  return [
    make(
      "p",
      {},
      make(`strong.${tone}`, {}, short),
      " ",
      why,
      reply.truncated && " Only a part of the question was read.",
    ),
    underVerdict(reply),
    card(first, reply.confident ? ".first" : ""),
    others.length > 0 && make("h2", {}, "Other candidates"),
    others.map((answer) => card(answer, "")),
  ];
}

// `ask` gives a question's reply. `extras` has two functions, which give what a page adds to it.
export function askingForm(ask, extras) {
  const input = make("input", {
    type: "text",
    required: true,
    maxLength: 10000,
    dir: "auto",
    ariaLabel: "Your question",
    placeholder: "Your question",
  });
  const result = make("div", {ariaLive: "polite"});
  let latest = 0;
  async function onsubmit(event) {
    event.preventDefault();
    const turn = ++latest;
    result.replaceChildren(make("p.soft", {}, "Looking…"));
    const content = await ask(input.value).then(
      (reply) => shown(reply, extras),
      (error) => make("p.bad", {role: "alert"}, error.message),
    );
    if (turn === latest) result.replaceChildren(make("div", {}, content));
  }
  return make("div", {}, make("form.row", {onsubmit}, input, make("button.main", {}, "Ask")), result);
}
