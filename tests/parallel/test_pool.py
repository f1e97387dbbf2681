import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import threadpoolctl

from jeffreys.errors import ModelError, OptionError
from jeffreys.parallel import Lost, Pool, connect, steady_blas, thread_count, thread_map
from jeffreys.parallel.threads import libraries


def spawning(count):
    return ProcessPoolExecutor(count, mp_context=get_context("spawn"))


@pytest.fixture(scope="module")
def processes():
    with Pool(workers=2) as pool:
        yield pool


@pytest.fixture(scope="module")
def foreign():
    with spawning(2) as executor:
        yield Pool(executor=executor)


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as executor:
        yield Pool(executor=executor)


@pytest.fixture
def serial():
    return Pool()


@pytest.fixture(params=["serial", "processes", "foreign", "threads"])
def pool(request):
    return request.getfixturevalue(request.param)


def test_results_come_in_order(pool):
    offset = 3
    mapped = pool.spread(lambda x: (time.sleep(0.02 * (x < 2)), x + offset)[1])
    assert mapped(range(200)) == list(range(3, 203))
    assert mapped([]) == []


def test_exceptions_come_back_as_they_are(pool):
    class Awkward(ValueError):
        def __init__(self, left, right):
            super().__init__(f"{left} and {right}")
            self.left = left

    def fail(x):
        raise Awkward(x, 2)

    with pytest.raises(Awkward, match=r"^1 and 2$") as caught:
        pool.spread(fail)([1])
    assert caught.value.left == 1
    assert pool.spread(abs)([-1]) == [1]


@pytest.mark.parametrize("kind", ["processes", "foreign"])
def test_a_large_closure_arrives_once_a_worker(kind, request, tmp_path):
    def arrive(log=tmp_path / "log"):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return 1

    class Witness:
        def __reduce__(self):
            return arrive, ()

    large, one = np.ones(12_500_000), Witness()
    mapped = request.getfixturevalue(kind).spread(lambda i: large[i] + one)
    for _ in range(3):
        assert mapped(range(50)) == [2] * 50
    arrivals = (tmp_path / "log").read_text().split()
    assert len(arrivals) == len(set(arrivals))


def test_a_lost_worker_is_replaced(processes, tmp_path):
    def die_once(x, mark=tmp_path / "died"):
        if x == 5 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return x

    assert processes.spread(die_once)(range(20)) == list(range(20))


def test_only_the_item_that_kills_workers_is_lost(processes):
    results = dict(processes.stream(lambda x: os._exit(1) if x == 2 else x)(range(5)))
    assert isinstance(results.pop(2), Lost)
    assert results == {0: 0, 1: 1, 3: 3, 4: 4}


def test_a_broken_executor_is_explained():
    with spawning(1) as executor, pytest.raises(OptionError, match="stopped working"):
        Pool(executor=executor).spread(os._exit)([1])


def test_what_cannot_travel_is_explained(processes):
    lock = threading.Lock()
    with pytest.raises(ModelError, match="cannot be sent"):
        processes.spread(lambda x: lock)


def test_workers_do_not_oversubscribe(foreign):
    def most_threads(_):
        return max(library["num_threads"] for library in threadpoolctl.threadpool_info())

    assert foreign.spread(most_threads)([0]) == [1]


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"workers": 1.5}, {"executor": ThreadPoolExecutor}, {"executor": 4}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError):
        Pool(**options)


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(OptionError, match="pip install distributed"):
        connect("tcp://127.0.0.1:1")


def test_a_serial_pool_loads_nothing_heavy():
    script = (
        "import sys; from jeffreys.parallel import Pool; Pool().spread(abs)([1]);"
        "print({'loky', 'distributed', 'cloudpickle'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_thread_map_obeys_limits_and_keeps_the_error_state(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(1):
        assert thread_count() == 1
        assert set(thread_map(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}
    with threadpoolctl.threadpool_limits(2), np.errstate(divide="ignore"):
        assert thread_map(np.log, [0.0, 1.0]) == [-np.inf, 0.0]
        assert thread_map(lambda n: sum(thread_map(abs, range(n))), [3, 4]) == [3, 6]


def test_steady_blas_limits_blas_but_not_the_map(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(2):
        before = thread_count()
        with steady_blas():
            assert {library["num_threads"] for library in libraries().info()} == {1}
            assert thread_count() == before
        assert thread_count() == before


def test_thread_map_raises_the_error_of_the_earliest_item(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(2), pytest.raises(ValueError, match="first"):
        thread_map(float, ["1", "2", "first", "second", "3"])
