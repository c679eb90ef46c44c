#!/bin/bash
set -eu
cd /app
sed -i 's|len(items) // size|(len(items) + size - 1) // size|' pages.py
