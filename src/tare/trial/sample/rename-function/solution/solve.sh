#!/bin/bash
set -eu
cd /app
sed -i 's/\bcalc\b/price_with_tax/g' shop/*.py
