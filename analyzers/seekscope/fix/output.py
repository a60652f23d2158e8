# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `fix` prints: the ranking, with the outcome of any trials."""

from collections.abc import Mapping, Sequence

import msgspec

from seekscope.base.units import format_bytes, format_seconds, format_share
from seekscope.fix.ranking import Proposal, Ranking
from seekscope.fix.trial import Trial
from seekscope.remedies.remedy import Forecast, Gain, fix_blocks
from seekscope.render.blocks import Cell, Facts, Paragraph, Section, Span, Stack
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks

_TASKS = {"read": "a cold read", "create": "creating the tree"}


def show_fixes(
    ranking: Ranking, shown: Sequence[Proposal], trials: Mapping[str, Trial], *, as_json: bool
) -> None:
    """Print the proposals `shown`, and say why the others that apply are not recommended."""
    model, complete = ranking.assessment.model, ranking.assessment.manifest.complete
    ids = {proposal.remedy.id for proposal in shown}
    rejected = [
        each for each in ranking.proposals if not each.recommended and each.remedy.id not in ids
    ]
    if as_json:
        print_json(
            {
                "schema": 1,
                "model": model.document(),
                "fixes": [_document(each, trials.get(each.remedy.id)) for each in shown],
                "rejected": [_document(each, None) for each in rejected],
                "warnings": ranking.warnings,
                "complete": complete,
            }
        )
        return
    title = "Fixes, by predicted gain"
    if not shown:
        predicted = complete and any(each.forecast for each in rejected)
        title = "No fix is recommended" if predicted else "No fix could be predicted"
    basis = f"Times are modelled, on {model.name} over {format_bytes(model.span_bytes)}."
    notes = [Paragraph(basis), *(Paragraph(Span(each, "warning")) for each in ranking.warnings)]
    impossible = [
        (each.remedy.id, each.remedy.obstacle)
        for each in rejected
        if each.remedy.obstacle and (each.wanted or not each.forecast)
    ]
    too_little = [
        (each.remedy.id, _too_little(each.forecast))
        for each in rejected
        if each.forecast and not each.forecast.worthwhile
    ]
    print_blocks(
        [
            Section(title, [Stack(notes)]),
            *(
                _proposal(rank, each, trials.get(each.remedy.id))
                for rank, each in enumerate(shown, 1)
            ),
            Section("Not possible here", [Facts(impossible)]) if impossible else None,
            Section("Not worth it here", [Facts(too_little)]) if too_little else None,
        ]
    )


def _gain_document(gain: Gain) -> dict[str, object]:
    return {**msgspec.to_builtins(gain), "saved_seconds": gain.seconds, "gain": gain.share}


def _document(proposal: Proposal, trial: Trial | None) -> dict[str, object]:
    forecast = proposal.forecast
    return {
        **msgspec.to_builtins(proposal.remedy.fix()),
        "predicted": forecast and _gain_document(forecast.gain),
        "at_most_seconds": proposal.at_most_seconds,
        "can_try": bool(forecast and forecast.experiment),
        "can_apply": bool(proposal.remedy.settings()),
        "trial": trial
        and {
            "traced": _gain_document(trial.traced),
            "error": trial.error,
            "confirmed": trial.confirmed,
            "faithful": trial.faithful,
            "why_not_aged": trial.why_not_aged,
        },
    }


def _gain(gain: Gain) -> str:
    times = f"{format_seconds(gain.before_seconds)} to {format_seconds(gain.after_seconds)}"
    share = format_share(abs(gain.share))
    change = f"saves {share} of" if gain.share >= 0 else f"adds {share} to"
    return f"{change} {_TASKS[gain.task]}: {times}"


def _too_little(forecast: Forecast) -> str:
    if forecast.gain.worthwhile:
        return f"{_gain(forecast.gain)}, which is too little for so rough a prediction"
    return _gain(forecast.gain) + (f", as {forecast.obstacle}" if forecast.obstacle else "")


def _proposal(rank: int, proposal: Proposal, trial: Trial | None) -> Section:
    remedy, rows = proposal.remedy, list[tuple[str, Cell]]()
    if proposal.forecast:
        rows.append(("Predicted", _gain(proposal.forecast.gain)))
    elif proposal.at_most_seconds is not None:
        bound = format_seconds(proposal.at_most_seconds)
        rows.append(("Not predicted", f"at most the {bound} that its finding costs"))
    if trial:
        rows += [("Traced", _gain(trial.traced)), ("Verdict", _verdict(trial))]
    if trial and trial.why_not_aged:
        rows.append(("Replica", Span(f"new, not aged, as {trial.why_not_aged}", "warning")))
    if remedy.new_files_only:
        rows.append(("Helps", "new files only; what is there stays where it is"))
    if remedy.settings():
        rows.append(
            ("Apply with", f"--apply --only {remedy.id}" if remedy.only_by_name else "--apply")
        )
    body = Stack([Paragraph(remedy.summary), Facts(rows), *fix_blocks(remedy.fix())])
    return Section(f"{rank}. {remedy.id}", [body])


def _verdict(trial: Trial) -> Cell:
    if trial.confirmed:
        verdict = Span(f"confirmed, within {format_share(abs(trial.error or 0))}", "good")
    elif trial.traced.worthwhile:
        more = "more" if trial.traced.share > trial.predicted.share else "less"
        verdict = Span(f"it gains, but {more} than predicted", "warning")
    else:
        verdict = Span("no gain was shown", "bad")
    if trial.faithful:
        return verdict
    return verdict, "; without the fix, the replica's time is over 25% off the model's"
