import {make, post, text} from "./asking.js";
import {comparison, following, jobButton, standing} from "./changes.js";
import {dated} from "./parts.js";

const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);

function versionCard({version, time, reason}, live) {
  return make(
    "article.card",
    {},
    make("strong", {}, version),
    " ",
    make("small", {}, dated(time)),
    text(reason),
    version === live
      ? make("span.badge.good", {}, "live")
      : jobButton(`Make ${version} live`, "version", {text: version}, true),
  );
}

function thresholds(state) {
  if (!state.built) return make("p.soft", {}, "The figures come once the model is built.");
  if (state.thresholds.length === 0)
    return make("p.soft", {}, "No question is held out to measure a threshold on. Label some in the inbox.");
  const row = ({threshold, answered, right}) => {
    const shown = Number(threshold.toFixed(3)),
      isUsed = threshold === state.threshold;
    const choosing = Object.assign(jobButton("Use", "threshold", {threshold}, true), {ariaLabel: `Use ${shown}`});
    return make(
      "tr",
      {ariaCurrent: isUsed ? "true" : null},
      [shown, percent(answered), percent(right), isUsed ? "in use" : choosing].map((cell) => make("td", {}, cell)),
    );
  };
  return [
    make(
      "p.soft",
      {},
      "The latest model declines when it is less sure than the threshold. Each row has the share of questions that it would answer, and the share of those answers that are right. A new threshold reaches the service with Make it live.",
    ),
    make(
      "table",
      {},
      make(
        "thead",
        {},
        make(
          "tr",
          {},
          ["Threshold", "Answered", "Right", ""].map((name) => make("th", {}, name)),
        ),
      ),
      make("tbody", {}, state.thresholds.map(row)),
    ),
    make("p.soft", {}, state.basis.replace("`append --traffic`", "labelling in the inbox")),
    jobButton("Calibrate on the logged questions", "calibrate", {}, true),
  ];
}

export async function versions() {
  const {steps: _, ...state} = await post("changes");
  return following(state, [
    make(
      "section.card",
      {},
      standing(state),
      comparison(state),
      state.built && !state.is_live && jobButton("Make it live", "promote", {}, true, ".main"),
    ),
    !state.busy && [
      make("h2", {}, "When it declines"),
      thresholds(state),
      make("h2", {}, "Versions that have been live"),
      make(
        "p.soft",
        {},
        state.versions.length
          ? "Going back changes what the service answers. The entries stay as they are now."
          : "There are none yet.",
      ),
      state.versions.map((version) => versionCard(version, state.live)),
    ],
  ]);
}
