"""Threads, forks and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gpuobj
from support import ROCRAND, ROCSPARSE, SAMPLE

SHARED = gpuobj.open(SAMPLE)


def test_other_threads_run_during_a_question() -> None:
    library = gpuobj.open(ROCRAND)
    started, has_answer = threading.Event(), threading.Event()

    def ask() -> None:
        started.set()
        library.listing(target="gfx1030")
        has_answer.set()

    # With this interval the thread keeps the GIL until it gives it up by itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=ask)
        thread.start()
        started.wait()
        assert not has_answer.is_set()
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert has_answer.is_set()


@pytest.mark.filterwarnings("ignore::gpuobj.AnswerWarning")
def test_threads_share_an_input_and_each_gets_its_own_warnings() -> None:
    def ask(offset: int) -> tuple[gpuobj.Rows[gpuobj.rows.Location], list[str]]:
        rows = SHARED.symbolize(offset, target="gfx90a", kernel="saxpy")
        return rows, [str(warning) for warning in rows.warnings]

    offsets = range(0, 400, 4)
    expected = list(map(ask, offsets))
    assert {len(warnings) for _, warnings in expected} == {0, 1}
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, offsets)) == expected


def analyze(target: str) -> gpuobj.Rows[gpuobj.rows.Analysis]:
    return SHARED.analyze(target=target)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_that_is_forked_during_questions_asks_its_own_and_returns_rows() -> None:
    targets = ["gfx90a", "gfx942", "gfx1100"] * 7
    expected = list(map(analyze, targets))
    is_done = threading.Event()

    def keep_asking() -> None:
        while not is_done.is_set():
            SHARED.kernels()

    thread = threading.Thread(target=keep_asking)
    thread.start()
    try:
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            answers = pool.map_async(analyze, targets, chunksize=1).get(timeout=120)
    finally:
        is_done.set()
        thread.join()
    assert answers == expected
    assert answers[0]._repr_html_() == expected[0]._repr_html_()


INTERRUPTED = """
import gpuobj, os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
library = gpuobj.open(sys.argv[1])
threads = lambda: len(os.listdir("/proc/self/task"))
def announce():
    while threads() < 3:
        time.sleep(0.01)
    print("asking", flush=True)
threading.Thread(target=announce).start()
try:
    library.lint()
except KeyboardInterrupt:
    print("interrupted")
while threads() > 1:
    time.sleep(0.01)
whole = 1_310_000_000
mapped = int(open("/proc/self/statm").read().split()[2]) * os.sysconf("SC_PAGE_SIZE")
print("stopped early" if mapped < whole / 2 else "went on")
print(len(library.objects(target="gfx1030")))
"""


def test_ctrl_c_ends_a_question_and_its_threads() -> None:
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED, ROCSPARSE], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout
            assert child.stdout.readline() == "asking\n"
            os.kill(child.pid, signal.SIGINT)
            assert child.communicate(timeout=120)[0].splitlines() == ["interrupted", "stopped early", "111"]
        finally:
            child.kill()
