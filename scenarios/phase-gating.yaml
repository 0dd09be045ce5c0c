# 0 % is end-inhale. The gate knows the phase from the past alone, and is scored against the phase in hindsight.
description: Gating on the phase of an abdominal marker, from 40 % to 70 % of the breath.
extends: amplitude-gating
gating: {signal: phase, window: [40 %, 70 %]}
expect:
  gating_accuracy_pct: ">= 90"
  beam_outside_window_pct: "<= 15"
  residual_p95_mm: "<= 5"
