for (const form of document.forms)
  form.onsubmit = async (event) => {
    event.preventDefault();
    const headers = {"Content-Type": "application/json"},
      token = document.getElementById("token");
    if (token) headers.Authorization = `Bearer ${token.value}`;
    const {method, path} = form.dataset;
    const reply = await fetch(path, {method, headers, body: form.elements.body?.value});
    form.querySelector("pre").textContent = `${reply.status}\n${await reply.text()}`;
  };
