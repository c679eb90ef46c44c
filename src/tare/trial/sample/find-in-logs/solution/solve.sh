#!/bin/bash
set -eu
cd /app
grep -rhE '^\S+ ERROR ' logs | sed -E 's/.*order=([0-9]+).*/\1/' | sort -un >failed.txt
