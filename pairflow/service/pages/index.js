import {askingForm, make, post, text} from "./asking.js";

const [state, locked] = ["state", "locked"].map((id) => document.getElementById(id));
let settings = {};

async function call(path, body) {
  const token = locked.querySelector("input").value.trim();
  try {
    return await post(path, body, token ? {Authorization: `Bearer ${token}`} : {});
  } catch (error) {
    if (error.status !== 401) throw error;
    locked.hidden = false;
    throw new Error("Enter the service's token above, and ask again.");
  }
}

async function ask(question) {
  const [reply] = await call("ask", {questions: [question], top: 3});
  settings = await (await fetch("page.json")).json();
  return reply;
}

function advice() {
  const logged = settings.feedback ? "Your question has been kept for the team that writes these answers. " : "";
  return text(`${logged}Try other words. ${settings.contact ?? "If that does not help, contact the support team."}`);
}

function underAnswer(answer, reply) {
  if (!settings.feedback) return null;
  const row = make("div.row"),
    fault = make("span.bad", {role: "alert"});
  const report = (label, id) => {
    const thanks = () =>
      row.replaceChildren(
        make("div", {}, make("p.good", {}, "Thank you. The team will see that."), id === null && advice()),
      );
    const onclick = () =>
      call("feedback", {reply_id: reply.reply_id, id}).then(thanks, (error) => fault.replaceChildren(error.message));
    return make("button", {type: "button", onclick}, label);
  };
  row.append(report("This answers it", answer.id));
  if (reply.confident && answer === reply.answers[0]) row.append(report("This is wrong", null));
  row.append(fault);
  return row;
}

async function watch() {
  state.hidden = await fetch("health").then(
    (reply) => reply.ok,
    () => false,
  );
  setTimeout(watch, 3000);
}

const form = askingForm(ask, {underAnswer, underVerdict: (reply) => !reply.confident && advice()});
document.querySelector("main").append(form);
form.querySelector("input").focus();
watch();
