#!/usr/bin/env bash
# Generates sample sales under demo/, mines them, prints the top rules and writes a report.
set --  # otherwise setup.sh would read this script's arguments as extras
source "$(dirname "$0")/setup.sh"
cd "$project_root"
python scripts/sample_shop.py demo/sales
set -x
cobought mine --input demo/sales --basket-col receipt --item-col product --min-count 15 \
  --item-table demo/products.csv --value-col sales \
  --output demo/affinity --run demo --report demo/report.html
