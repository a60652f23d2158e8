# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The results of `fix`: the ranking with any trials, and the settings changed or put back."""

import itertools
from collections.abc import Mapping, Sequence

import msgspec
from rich.console import Group, RenderableType
from rich.text import Text

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.findings.proposal import Gain, Proposal
from seekscope.fix.journal import JournalEntry
from seekscope.fix.ranking import Ranking
from seekscope.fix.trial import Trial
from seekscope.render.blocks import Pasteable, facts, section
from seekscope.render.console import print_json, results

_SHOWN_TARGETS = 5
_TASKS = {"read": "a cold read", "create": "creating the tree"}


def show_fixes(
    ranking: Ranking, shown: Sequence[Proposal], trials: Mapping[str, Trial], *, as_json: bool
) -> None:
    """Print the proposals `shown`, and say which others would gain too little."""
    model = ranking.predictor.model
    ids = {proposal.fix.id for proposal in shown}
    rejected = [proposal for proposal in ranking.rejected if proposal.fix.id not in ids]
    if as_json:
        print_json(
            {
                "schema": 1,
                "model": {"name": model.name, "span_bytes": model.span_bytes},
                "fixes": [_document(proposal, trials.get(proposal.fix.id)) for proposal in shown],
                "rejected": [_document(proposal, None) for proposal in rejected],
                "warnings": ranking.warnings,
            }
        )
        return
    title = "Fixes, by predicted gain" if shown else "No fix is predicted to gain enough"
    basis = f"Times are modelled, on {model.name} over {format_bytes(model.span_bytes)}."
    notes = [Text(basis), *(Text(warning, "yellow") for warning in ranking.warnings)]
    parts = [section(title, Group(*notes))]
    for rank, proposal in enumerate(shown, start=1):
        parts += [Text(), _proposal(rank, proposal, trials.get(proposal.fix.id))]
    if rows := [(proposal.fix.id, _gain(proposal.gain)) for proposal in rejected if proposal.gain]:
        parts += [Text(), section("Not worth it here", facts(rows))]
    results().print(Group(*parts), crop=False)


def _gain_document(gain: Gain | None) -> dict[str, object] | None:
    if gain is None:
        return None
    return {**msgspec.to_builtins(gain), "saved_seconds": gain.seconds, "gain": gain.share}


def _document(proposal: Proposal, trial: Trial | None) -> dict[str, object]:
    return {
        **msgspec.to_builtins(proposal.fix),
        "predicted": _gain_document(proposal.gain),
        "at_most_seconds": proposal.at_most_seconds,
        "can_try": proposal.experiment is not None,
        "can_apply": bool(proposal.changes),
        "trial": trial
        and {
            "traced": _gain_document(trial.traced),
            "error": trial.error,
            "confirmed": trial.confirmed,
            "faithful": trial.faithful,
        },
    }


def _gain(gain: Gain) -> str:
    times = f"{format_seconds(gain.before_seconds)} to {format_seconds(gain.after_seconds)}"
    share = format_share(abs(gain.share))
    change = f"saves {share} of" if gain.share >= 0 else f"adds {share} to"
    return f"{change} {_TASKS[gain.task]}: {times}"


def _proposal(rank: int, proposal: Proposal, trial: Trial | None) -> RenderableType:
    fix, rows = proposal.fix, list[tuple[str, str | Text]]()
    if proposal.gain:
        rows.append(("Predicted", _gain(proposal.gain)))
    elif proposal.at_most_seconds is not None:
        bound = format_seconds(proposal.at_most_seconds)
        rows.append(("Not predicted", f"at most the {bound} that its finding costs"))
    if trial:
        rows += [("Traced", _gain(trial.traced)), ("Verdict", _verdict(trial))]
    if fix.new_files_only:
        rows.append(("Helps", "new files only; what is there stays where it is"))
    if proposal.changes:
        rows.append(
            ("Apply with", f"--apply --only {fix.id}" if proposal.only_by_name else "--apply")
        )
    body = Group(Text(fix.summary), facts(rows))
    command = [Pasteable(fix.command)] if fix.command else []
    return Group(section(f"{rank}. {fix.id}", body), *command)


def _verdict(trial: Trial) -> Text:
    if trial.confirmed:
        text = Text(f"confirmed, within {format_share(abs(trial.error or 0))}", "green")
    elif trial.traced.worthwhile:
        more = "more" if trial.traced.share > trial.predicted.share else "less"
        text = Text(f"it gains, but {more} than predicted", "yellow")
    else:
        text = Text("no gain was shown", "red")
    if not trial.faithful:
        text.append("; without the fix, the replica's time is over 25% off the model's")
    return text


def describe_entries(entries: Sequence[JournalEntry], *, undone: bool = False) -> str:
    """List the settings of `entries` under their fixes, a few of each kind."""
    lines = []
    kinds = itertools.groupby(
        sorted(entries, key=lambda entry: (entry.fix, entry.change.kind, entry.change.target)),
        key=lambda entry: (entry.fix, entry.change.kind, entry.before, entry.change.value),
    )
    for (fix, kind, before, after), group in kinds:
        targets = [entry.change.target for entry in group]
        old, new = (after, before) if undone else (before, after)
        lines.append(f"{fix}: {kind} from {old} to {new}, for")
        lines += [f"  {target}" for target in targets[:_SHOWN_TARGETS]]
        if len(targets) > _SHOWN_TARGETS:
            lines.append(f"  and {format_count(len(targets) - _SHOWN_TARGETS)} more")
    return "\n".join(lines)
