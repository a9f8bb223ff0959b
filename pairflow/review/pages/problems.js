import {make, post, text} from "./asking.js";
import {newEntry} from "./editor.js";
import {entryCard, merge} from "./entries.js";
import {button, counted, listOf} from "./parts.js";

const FIRST = 12,
  QUESTIONS_SHOWN = 5;

function part(title, why, cards) {
  return make(
    "section",
    {ariaLabel: title},
    make("h2", {}, title),
    make("p.soft", {}, cards.length ? why : "None were found."),
    cards.slice(0, FIRST),
    cards.length > FIRST &&
      make("details", {}, make("summary", {}, `${cards.length - FIRST} more`), cards.slice(FIRST)),
  );
}

function topicCard(topic) {
  const questions = topic.questions.map((question) => question.text),
    rest = questions.slice(QUESTIONS_SHOWN);
  return make(
    "article.card",
    {},
    make("small", {}, `Asked ${topic.count.toLocaleString("en")} times`),
    listOf(questions.slice(0, QUESTIONS_SHOWN)),
    rest.length > 0 && make("details", {}, make("summary.soft", {}, `${rest.length} more like these`), listOf(rest)),
    button("New entry", () => newEntry({questions})),
  );
}

function pairCard({entries: [first, second], question, ...seen}) {
  const reasons = [
    seen.same_answer && "They have the same answer",
    seen.same_question && "They have the same question",
    seen.reported && `Users reported it ${counted(seen.reported, "time")}`,
    seen.tested && `Mixed up ${counted(seen.tested, "time")} in tests`,
  ];
  const side = (entry, other) =>
    make(
      "div.card",
      {},
      text(entry.questions[0] ?? "", "strong"),
      text(entry.answer),
      button("Merge, and keep this one", () => merge(other, entry)),
    );
  return make(
    "article.card",
    {},
    make("small", {}, reasons.filter(Boolean).join(" · ")),
    question && text(`“${question}”`),
    side(first, second),
    side(second, first),
  );
}

export async function problems() {
  const {confused, few, few_count: fewCount, topics, unread} = await post("problems");
  const content = [
    unread > 0 &&
      make(
        "p",
        {role: "status"},
        `Reading the questions… ${unread.toLocaleString("en")} are left, so the topics may still change.`,
      ),
    part("Topics with no entry", "People ask these, and no entry fits them well.", topics.map(topicCard)),
    part(
      "Entries that are taken for each other",
      "If two say the same, merge them. Else give each more wordings.",
      confused.map(pairCard),
    ),
    part(
      "Entries with few wordings",
      `${counted(fewCount, "entry has", "entries have")} under three. Add some with Edit.`,
      few.map((entry) => entryCard(entry)),
    ),
  ];
  return {content, againIn: unread > 0 ? 300 : 0};
}
