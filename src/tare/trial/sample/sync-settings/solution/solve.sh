#!/bin/bash
set -eu
cd /app
sed -i -e '/^workers/a idle_seconds = 30' -e '/^pool_size/a retries = 3' settings/production.ini
