#!/bin/sh
# Found by pylower 0.1.0 against LLVM 22.1.8, by fuzzing with seed 1, unit 0.
# llvm: miscompile: missing effect in wave 0, lane 0: S_ENDPGM in bb.1
#
# Usage: repro.sh [LLC]    (default: $LLC, else llc)
# Exit status: 1 if the bug is there, 0 if it is not, 125 if this llc cannot tell.
# That suits `git bisect run`.
set -u
llc=${1:-${LLC:-llc}}
work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT

cat >"$work/input.mir" <<'END'
--- |
  ;
  define amdgpu_ps void @f() { ret void }
...
---
name:            f
tracksRegLiveness: true
body:             |
  bb.0:
    successors: %bb.1(0x80000000)
    liveins: $sgpr21, $vgpr4
  
    %0:vgpr_32 = COPY $vgpr4
    %1:sreg_32 = COPY $sgpr21
    SI_KILL_F32_COND_IMM_TERMINATOR %1, -1082130432, 7, implicit-def dead $vcc, implicit $exec
  
  bb.1:
    S_ENDPGM 0, implicit %0
...
END

if ! "$llc" -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -run-pass=none -o /dev/null "$work/input.mir" 2>"$work/log" ||
  grep -q 'not a recognized processor' "$work/log"; then
  cat "$work/log" >&2
  echo "cannot tell: $llc does not accept the input"
  exit 125
fi

# shellcheck disable=SC3045  # Where the shell has no such limit, a hang needs Ctrl-C.
ulimit -t 60 2>/dev/null
if ! "$llc" -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -run-pass=si-wqm -verify-machineinstrs -o "$work/actual" "$work/input.mir"; then
  echo "BUG: llc fails on valid input"
  exit 1
fi

# What was seen to be wrong.
cat >"$work/wrong" <<'END'
body:             |
  bb.0:
    successors: %bb.1(0x80000000)
    liveins: $sgpr21, $vgpr4
  
    %2:sreg_64 = COPY $exec
    %0:vgpr_32 = COPY $vgpr4
    %1:sreg_32 = COPY $sgpr21
    $vcc = V_CMP_O_F32_e64 0, -1082130432, 0, %1, 0, implicit $mode, implicit $exec
    dead %2:sreg_64 = S_ANDN2_B64 %2, $vcc, implicit-def $scc
    SI_EARLY_TERMINATE_SCC0 implicit $exec, implicit $scc
    $exec = S_ANDN2_B64_term $exec, $vcc, implicit-def $scc
  
  bb.1:
    S_ENDPGM 0, implicit %0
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
    liveins: $sgpr21, $vgpr4
  
    %2:sreg_64 = COPY $exec
    %0:vgpr_32 = COPY $vgpr4
    %1:sreg_32 = COPY $sgpr21
    $vcc = V_CMP_U_F32_e64 0, -1082130432, 0, %1, 0, implicit $mode, implicit $exec
    %2:sreg_64 = S_ANDN2_B64 %2, $vcc, implicit-def $scc
    SI_EARLY_TERMINATE_SCC0 implicit $exec, implicit $scc
    $exec = S_ANDN2_B64_term $exec, $vcc, implicit-def $scc
  
  bb.1:
    S_ENDPGM 0, implicit %0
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
