#!/bin/bash
mkdir -p /logs/verifier
if cd /app && PYTHONPATH=/app python3 -B /tests/check.py; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
