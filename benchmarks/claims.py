"""Judges a paper's claim by the published runs."""

from pipeline.learning.bootstrap import SIGNIFICANT, TITLES
from pipeline.stages.report.tables import percent


def headline(entry):
    if entry["dataset"] == "wikiqa":
        return "map"
    return "accuracy" if len(entry["test"]["classes"]) == 2 else "macro_f1"


def unfinished(entry):
    """Says whether any seed did best in its last epoch."""
    return any(seed["best"] == seed["run"] for seed in entry["epochs"].values())


def judge(claim, entries):
    """Gives a verdict and its evidence. An unfinished run counts as one that was not run."""
    entries = {run: e for run, e in entries.items() if "epochs" in e and not unfinished(e)}
    parts, evidence, unrun = [], [], False  # each part is true, false, or None for unclear
    for run, score, figure in claim.get("at_least", []):
        if run not in entries:
            unrun = True
            continue
        value = entries[run]["test"][score]
        parts.append(value >= figure)
        evidence.append(f"`{run}` {TITLES[score]} {percent(value)}")
    for first, second in claim.get("ahead", []) + claim.get("not_ahead", []):
        if first not in entries or second not in entries:
            unrun = True
            continue
        ahead, words = _lead(first, second, entries)
        parts.append(ahead if "ahead" in claim else not ahead)
        evidence.append(words)
    if False in parts:
        verdict = "**does not hold**"
    elif unrun:
        verdict = "partly run" if parts else "not run to the end"
    else:
        verdict = "**holds**" if all(parts) else "holds in part" if any(parts) else "not shown"
    return verdict, "; ".join(evidence)


def _lead(first, second, entries):
    """Says whether the first run is ahead, or None if the gap may be noise; and by how much."""
    ours, theirs = entries[first], entries[second]
    score, p = headline(ours), ours["p"].get(second)
    gap = ours["test"][score] - theirs["test"][score]
    shown = p is not None and p < SIGNIFICANT
    chance = "not tested" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    if shown and "spread" not in ours and "spread" not in theirs:
        # With one seed each, p knows nothing of seeds. The dataset's other runs tell how they vary.
        rivals = (e for e in entries.values() if e["dataset"] == ours["dataset"])
        widest = max(entry.get("spread", {}).get(score, 0) for entry in rivals)
        if abs(gap) < 2 * 2**0.5 * widest:
            shown, chance = False, f"{chance}, but within the seeds' spread"
    names = " − ".join(run.partition("-")[2] for run in (first, second))
    return gap > 0 if shown else None, f"{names}: {100 * gap:+.2f} ({chance})"
