"""An ordinary suite for the helpdesk. It knows nothing of tare."""

from app import answer


def test_a_sent_order():
    assert "Monday" in answer("Where is order 1041?")


def test_a_waiting_order():
    assert "not yet" in answer("Has order 2207 left yet?")


def test_an_unknown_order():
    assert "no such order" in answer("Where is order 9999?")
