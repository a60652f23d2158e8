# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Heatmaps: the events of one or more captures, counted into grids and drawn.

input        one capture, with the filters and the clock that were asked for
axes         bins, and the scales that choose them; `labels` puts their values into words
kinds        what can be drawn, one kind a file, in the terms that `plot` defines
build        the first pass over the events, which finds the range of each axis
grids        the second pass, which counts them; `annotations` adds phases, losses and groups
renderers    the terminal, PNG and SVG; report/html draws the same data in a browser
"""
