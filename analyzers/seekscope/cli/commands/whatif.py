# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `whatif` command."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.units import parse_size
from seekscope.cli.options import DiskOption, ForceFlag, JsonFlag, SpanOption, argument, option


def command(
    path: Annotated[
        Path, argument("INPUT|PATH", "A directory, a UFS image, a saved scan or a recording.")
    ],
    policy_names: Annotated[
        list[str] | None,
        option(
            "--policy P[:KEY=N,...]",
            "ffs-old, ffs-dirpref, ffs-depth, ext2-2010, ext2-goal, ext2-fixed, reservation "
            "or sequential (by default all these), ext3, ext4, xfs, or your FILE.py. Repeatable.",
        ),
    ] = None,
    sweep: Annotated[bool, option("--sweep", "Search each policy's tunables.")] = False,
    size: Annotated[str | None, option("--size SIZE", "Size of the file system.")] = None,
    groups: Annotated[int | None, option("--groups N", "Number of groups.", min=1)] = None,
    block_size: Annotated[str | None, option("--block-size SIZE", "Size of a block.")] = None,
    fragment_size: Annotated[
        str | None, option("--fragment-size SIZE", "Size of a fragment.")
    ] = None,
    inodes_per_group: Annotated[
        int | None, option("--inodes-per-group N", "Inodes in each group.", min=1)
    ] = None,
    fill: Annotated[
        str | None, option("--fill SHARE", "How full it is beforehand, like 50%.")
    ] = None,
    depth: Annotated[
        int | None, option("--depth N", "The tree's depth below the root.", min=0, max=MAX_DEPTH)
    ] = None,
    dirs_first: Annotated[
        bool, option("--dirs-first", "Make all directories before any file.")
    ] = False,
    writers: Annotated[
        int, option("--writers N", "Write this many files at once.", min=1, max=1 << 20)
    ] = 1,
    cache: Annotated[
        str, option("--cache SIZE", "Buffer cache for creating and removing.")
    ] = "64M",
    seed: Annotated[int, option("--seed N", "Seeds all random choices.", min=0)] = 0,
    output: Annotated[
        Path | None,
        option(
            "--output -o X.seek|DIR",
            "Save one policy's layout as a capture, or each one's in a directory.",
        ),
    ] = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    as_json: JsonFlag = False,
    force: ForceFlag = False,
) -> None:
    """Replay a tree on other allocation policies.

    It prints the modelled time to read, create and remove the tree under each, beside the file
    system's own policy and the actual layout. The geometry is the input's, except where a flag
    changes it.
    """
    from seekscope.analyses.assessment import Assessment
    from seekscope.remedies.predictor import Predictor
    from seekscope.replay.scenario import scenario_of
    from seekscope.replay.tuned_policy import DEFAULT_POLICIES, choose_policy
    from seekscope.sources.open import open_tree_or_input
    from seekscope.whatif.comparison import Replayer, compare_policies, output_paths
    from seekscope.whatif.output import show_policies

    policies = [choose_policy(name) for name in dict.fromkeys(policy_names or DEFAULT_POLICIES)]
    outputs = output_paths(output, policies, force=force)
    size_bytes, block_bytes, fragment_bytes = (
        None if text is None else parse_size(text) for text in (size, block_size, fragment_size)
    )
    share, cache_bytes = None if fill is None else _parse_fill(fill), parse_size(cache)
    with open_tree_or_input(path) as capture:
        scenario = scenario_of(capture)
        shape = scenario.shape.changed(
            size=size_bytes,
            groups=groups,
            block_bytes=block_bytes,
            fragment_bytes=fragment_bytes,
            inodes_per_group=inodes_per_group,
            fill=share,
        )
        scenario = scenario.reordered(dirs_first=dirs_first, writers=writers, depth=depth)
        assessment = Assessment(capture)
        usual = (assessment.on_spinning_disk or assessment).model
        replayer = Replayer(replace(scenario, shape=shape), disk, span, cache_bytes, seed, usual)
        policies = [policy.on(capture.manifest) for policy in policies]
        own = assessment.of(Predictor).policy
        comparison = compare_policies(
            replayer, policies, outputs, own=own, sweep=sweep, force=force
        )
    show_policies(comparison, as_json=as_json)


def _parse_fill(text: str) -> float:
    """Return the share in "50%" or "0.5"."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", text)
    if not match or (share := float(match[1]) / (100 if match[2] else 1)) >= 1:
        raise SeekscopeError(f"--fill cannot be {text!r}", "Write it like 50% or 0.5, below 100%.")
    return share
