#!/bin/sh
# Exits with 0 if the faulty pass changes what the script in $1 computes.
# Starting TVM takes seconds, so first look for the operators that the pass rewrites.
grep -q R.matmul "$1" && [ "$(grep -c R.permute_dims "$1")" -ge 2 ] || exit 1
"${TVM_PYTHON:-python}" "$(dirname "$0")/pipeline.py" "$1" >"$1.after" || exit 1
irdsl diff --numbers "$1" "$1.after"
[ $? = 1 ] # 2 would mean that irdsl cannot tell
