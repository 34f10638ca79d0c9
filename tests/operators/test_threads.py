"""Work that is shared between threads."""

import pytest

from robustsep.operators.threads import parallel_stream


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_stream_keeps_its_order_and_draws_an_item_only_for_a_free_thread(threads):
    held, counts = set(), []

    def items():
        for item in range(200):
            held.add(item)
            counts.append(len(held))
            yield item

    def doubled(item):
        held.remove(item)
        return 2 * item

    assert parallel_stream(doubled, items(), threads) == list(range(0, 400, 2))
    assert max(counts) <= threads


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_in_the_stream_or_in_the_work_reaches_the_caller(threads):
    with pytest.raises(ZeroDivisionError):
        parallel_stream(abs, (1 / (k - 50) for k in range(100)), threads)
    with pytest.raises(ZeroDivisionError):
        parallel_stream(lambda k: 1 / (k - 50), range(100), threads)
