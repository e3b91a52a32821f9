"""A call in another thread."""

import signal
import threading

import pytest
from mulu.pipeline.files.background import BackgroundCall


def test_a_call_gives_its_result_or_raises_its_error():
    assert BackgroundCall(lambda: 7).result() == 7
    failing = BackgroundCall(lambda: 1 / 0)
    failing.wait()
    with pytest.raises(ZeroDivisionError):
        failing.result()


def test_a_wait_after_ctrl_c_still_lasts_until_the_call_has_ended():
    may_end = threading.Event()
    call = BackgroundCall(lambda: may_end.wait(30))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        call.wait()
    threading.Timer(0.1, may_end.set).start()
    assert call.result() is True
