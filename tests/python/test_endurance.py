"""Flat memory through Python and the delegate. tests/endurance has the other interfaces."""

import gc

import pytest

from bench import endurance


@pytest.fixture
def model(command, tmp_path, monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")
    gc.freeze()  # so that a census need not walk all that other tests have imported
    yield endurance.write_model(tmp_path)
    gc.unfreeze()


def is_flat(grown, count):
    """The allocators' caches wander a little. A leak costs each call at least one Python object,
    32 bytes of the heap, one page, one descriptor or one thread, which is twice a bound or more."""
    return (
        grown.python_blocks < count / 10
        and grown.heap_bytes < count * 16
        and grown.mapped_bytes < count * 2048
        and grown.descriptors <= 0
        and grown.threads <= 2  # one that has been joined may still be listed
    )


def assert_flat(measure, count):
    """A cache that was still filling is full the second time, but a leak goes on."""
    assert is_flat(measure(), count) or is_flat(measure(), count)


@pytest.mark.parametrize("name", endurance.WORKLOADS)
def test_many_runs(model, name):
    assert_flat(lambda: endurance.growth_over_runs(name, model), endurance.RUNS)


@pytest.mark.parametrize("name", endurance.WORKLOADS)
def test_many_loads(model, name):
    assert_flat(lambda: endurance.growth_over_cycles(name, model), endurance.CYCLES)
