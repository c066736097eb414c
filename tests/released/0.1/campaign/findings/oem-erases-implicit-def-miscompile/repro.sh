#!/bin/sh
# Found by pylower 0.1.0 against LLVM 22.1.8, by fuzzing with seed 2, unit 0.
# llvm: miscompile: wrong value in wave 0: $vcc_hi at the entry to bb.1: expected 0x00000005 (5), got 0x00000004 (4)
#
# Usage: repro.sh [LLC]    (default: $LLC, else llc)
# Exit status: 1 if the bug is there, 0 if it is not, 125 if this llc cannot tell.
# That suits `git bisect run`.
set -u
llc=${1:-${LLC:-llc}}
work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT

cat >"$work/input.mir" <<'END'
---
name:            f
tracksRegLiveness: true
body:             |
  bb.0:
    successors: %bb.1
    liveins: $sgpr6_sgpr7, $sgpr8_sgpr9

    $vcc = S_AND_B64 $exec, $sgpr6_sgpr7, implicit-def dead $scc
    $exec = S_MOV_B64_term killed $vcc, implicit killed $vcc, implicit-def $vcc

  bb.1:
    liveins: $sgpr8_sgpr9, $vcc

    $sgpr36_sgpr37 = S_XOR_B64 $vcc, $sgpr8_sgpr9, implicit-def dead $scc
    S_ENDPGM 0
...
END

if ! "$llc" -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -run-pass=none -x mir -o /dev/null <"$work/input.mir" 2>"$work/log" ||
  grep -q 'not a recognized processor' "$work/log"; then
  cat "$work/log" >&2
  echo "cannot tell: $llc does not accept the input"
  exit 125
fi

# shellcheck disable=SC3045  # Where the shell has no such limit, a hang needs Ctrl-C.
ulimit -t 60 2>/dev/null
if ! "$llc" -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -run-pass=si-optimize-exec-masking -verify-machineinstrs -x mir -o - <"$work/input.mir" >"$work/actual"; then
  echo "BUG: llc fails on valid input"
  exit 1
fi

# What was seen to be wrong.
cat >"$work/wrong" <<'END'
body:             |
  bb.0:
    successors: %bb.1(0x80000000)
    liveins: $sgpr6_sgpr7, $sgpr8_sgpr9
  
    $exec = S_AND_B64 $exec, $sgpr6_sgpr7, implicit-def dead $scc
  
  bb.1:
    liveins: $sgpr8_sgpr9, $vcc
  
    $sgpr36_sgpr37 = S_XOR_B64 $vcc, $sgpr8_sgpr9, implicit-def dead $scc
    S_ENDPGM 0
...
END

# The instructions of a function, without what differs harmlessly between releases.
# Virtual registers are numbered as they appear if $2 is 1, and are all alike if it is 0.
skeleton() {
  awk -v numbered="$2" '
    /^body:/ { inside = 1; next }
    !inside || /^[^ ]|^ *$|^ *(bb\.|successors:|liveins:|S_BRANCH )/ { next }
    {
      sub(/ :: .*/, ""); gsub(/:[a-z][a-z0-9_]*/, ""); gsub(/_term|_lo/, "")
      gsub(/(killed|dead|renamable) |%bb\.[0-9]+/, "")
      line = ""
      while (match($0, /%[0-9]+/)) {
        name = substr($0, RSTART, RLENGTH)
        if (!(name in number)) number[name] = ++count
        line = line substr($0, 1, RSTART) (numbered ? number[name] : "")
        $0 = substr($0, RSTART + RLENGTH)
      }
      print line $0
    }' "$work/$1"
}

distance() {
  skeleton actual "$2" >"$work/a"
  skeleton "$1" "$2" | diff "$work/a" - | grep -c '^[<>]'
}

# What was seen to be right.
cat >"$work/right" <<'END'
body:             |
  bb.0:
    successors: %bb.1(0x80000000)
    liveins: $sgpr6_sgpr7, $sgpr8_sgpr9
  
    $vcc = S_AND_B64 $exec, $sgpr6_sgpr7, implicit-def dead $scc
    $exec = COPY killed $vcc, implicit killed $vcc, implicit-def $vcc
  
  bb.1:
    liveins: $sgpr8_sgpr9, $vcc
  
    $sgpr36_sgpr37 = S_XOR_B64 $vcc, $sgpr8_sgpr9, implicit-def dead $scc
    S_ENDPGM 0
...
END

for numbered in 0 1; do
  from_wrong=$(distance wrong $numbered)
  from_right=$(distance right $numbered)
  [ "$from_wrong" -ne "$from_right" ] && break
done
if [ "$from_wrong" -ne 0 ] && [ "$from_right" -ne 0 ]; then
  echo "The output is $from_wrong lines from the wrong one and $from_right from the right one;"
  echo "'pylower check' can judge it exactly."
fi
if [ "$from_wrong" -le "$from_right" ]; then
  sed -n '/^body:/,$p' "$work/actual"
  echo "BUG: llc's output is the wrong one"
  exit 1
fi
echo "ok: the bug is not there"
