// Adds a file's questions to the inbox, once the reviewer has seen which they are.
import {make, post, text} from "./asking.js";
import {button, counted, dated, dialog, listOf, tick} from "./parts.js";
import {attempt, tell} from "./steps.js";

const MOST_MEGABYTES = 20;

const takeBack = (number) =>
  attempt(async () => {
    await post("upload-undo", {number});
    tell("The upload is undone. Questions that you have labelled stay.");
  });

function select(label, options, chosen, then) {
  const list = make(
    "select",
    {onchange: () => then(list.selectedIndex)},
    options.map((option) => make("option", {}, option)),
  );
  list.selectedIndex = chosen;
  return make("p", {}, make("label", {}, label, list));
}

function previewed(file, preview, show, add) {
  const {sheets, columns, count} = preview,
    {name, data, sheet} = file;
  const box = (checked, then) =>
    make("input", {type: "checkbox", checked, onchange: (event) => then(event.target.checked)});
  const titles = columns.map((column, n) => `${column.name || `Column ${n + 1}`}: ${column.example}`);
  const repeated = count - preview.new;
  const verdict =
    count === 0
      ? "That column is empty."
      : preview.new === 0
        ? "All of these were uploaded before."
        : repeated > 0 && `${counted(repeated, "was", "were")} uploaded before, and will not count again.`;
  return [
    sheets.length > 1 &&
      select("Sheet", sheets, sheets.indexOf(preview.sheet), (n) => show({name, data, sheet: sheets[n]})),
    columns.length > 1 &&
      select("The column with the questions", titles, preview.column, (column) => show({...file, column})),
    tick(
      box(preview.header, (header) => show({...file, header})),
      "The first row names the columns",
    ),
    preview.whole_lines !== null &&
      tick(
        box(preview.whole_lines, (whole) => show({name, data, sheet, whole_lines: whole})),
        "Each whole line is one question",
      ),
    make(
      "section.card",
      {ariaLabel: "Preview"},
      make("small", {}, `${counted(count, "question")}, beginning with`),
      listOf(preview.questions),
    ),
    make("p.soft", {}, "No other column is kept. Mail addresses and long numbers are masked, but names are not."),
    verdict && make("p.unsure", {}, verdict),
    preview.new > 0 && button(`Add ${counted(preview.new, "question")}`, add, "", ".main"),
  ];
}

async function open(chosen) {
  if (chosen.size > MOST_MEGABYTES * 1e6)
    throw new Error(`A file may have ${MOST_MEGABYTES} MB. Export fewer rows or columns.`);
  const reader = new FileReader(),
    content = make("div"),
    fault = make("p.bad", {role: "alert"});
  await new Promise((onload, onerror) => Object.assign(reader, {onload, onerror}).readAsDataURL(chosen));
  const box = dialog(
    `Add questions from ${chosen.name}`,
    content,
    fault,
    make(
      "div.row",
      {},
      button("Cancel", () => box.close()),
    ),
  );
  const add = (file) => () => {
    box.close();
    attempt(async () => {
      const {number, questions} = await post("upload", file);
      tell(
        `${counted(questions, "question")} added to the inbox.`,
        "",
        button("Undo", () => takeBack(number), "u"),
      );
    });
  };
  let shown = []; // it comes back if a choice fails, so that another can be made
  async function show(file, preview) {
    content.replaceChildren(make("p.soft", {}, "Reading…"));
    try {
      shown = [file, preview ?? (await post("upload-preview", file))];
      if (!preview) fault.textContent = "";
      content.replaceChildren(make("div", {}, previewed(...shown, show, add(file))));
    } catch (error) {
      fault.textContent = error.message;
      if (shown.length > 0 && !preview) show(...shown);
      else content.replaceChildren();
    }
  }
  await show({name: chosen.name.slice(-100), data: reader.result.split(",")[1] ?? ""});
}

export function uploading(uploads) {
  async function onchange({target}) {
    if (target.files[0])
      await open(target.files[0]).catch((error) => tell(error.message ?? "The file cannot be read.", ".bad"));
    target.value = "";
  }
  return [
    make(
      "label",
      {},
      make("h2", {}, "Add questions from a file"),
      make("p.soft", {}, "A help desk's export, a spreadsheet or a text file. You see a preview first."),
      make("input", {type: "file", onchange}),
    ),
    uploads.map(({number, file, by, time, questions}) =>
      make(
        "article.card",
        {},
        text(file || "Earlier uploads", "strong"),
        text(`${counted(questions, "question")}, ${dated(time)}${by ? `, by ${by}` : ""}`),
        button("Undo this upload", () => takeBack(number)),
      ),
    ),
  ];
}
