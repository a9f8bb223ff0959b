const form = document.querySelector("form");
const fail = (why) => form.querySelector("[role=alert]").replaceChildren(why);

form.onsubmit = async (event) => {
  event.preventDefault();
  const body = JSON.stringify({name: form.elements.username.value, password: form.elements.password.value});
  try {
    const reply = await fetch("login", {method: "POST", headers: {"Content-Type": "application/json"}, body});
    if (reply.ok) location.replace(`./${location.hash}`);
    else fail((await reply.json()).detail);
  } catch {
    fail("The page does not answer. It may have been stopped.");
  }
};
