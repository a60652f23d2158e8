# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import functools
import time

import pytest

from seekscope.base.prefetch import prefetched, run_ahead


def test_items_keep_their_order_and_none_is_an_item():
    assert list(prefetched(iter([3, None, 0, []]))) == [3, None, 0, []]


def test_an_error_arrives_after_the_items_before_it():
    items = prefetched(1 // number for number in (1, 0))
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_results_keep_the_order_of_their_jobs_however_long_each_takes():
    def job(number):
        time.sleep(0.01 * (number % 2 == 0))
        return number

    assert list(run_ahead(functools.partial(job, number) for number in range(7))) == [*range(7)]
