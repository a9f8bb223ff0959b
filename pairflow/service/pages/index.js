import {askingForm, post} from "./asking.js";

const [state, locked] = ["state", "locked"].map((id) => document.getElementById(id));

async function ask(question) {
  const token = locked.querySelector("input").value.trim();
  try {
    return (await post("ask", {questions: [question], top: 3}, token ? {Authorization: `Bearer ${token}`} : {}))[0];
  } catch (error) {
    if (error.status !== 401) throw error;
    locked.hidden = false;
    throw new Error("Enter the service's token above, and ask again.");
  }
}

async function watch() {
  state.hidden = await fetch("health").then((reply) => reply.ok, () => false);
  setTimeout(watch, 3000);
}

const form = askingForm(ask);
document.querySelector("main").append(form);
form.querySelector("input").focus();
watch();
