"""Telling apart the requests of a pytest suite, by the test or shared fixture that made them."""

from tare.gateway.suite.watch import (
    COLLECTION,
    WHOLE_RUN,
    PytestWatch,
    Visit,
    is_test,
    watching_pytest,
)

__all__ = ["COLLECTION", "WHOLE_RUN", "PytestWatch", "Visit", "is_test", "watching_pytest"]
