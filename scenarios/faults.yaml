# A silent scanner holds the beam after its latency, 2.5 frames and the off-delay, less the age of the last frame.
description: MR gating while the scanner drops out, freezes and falls behind.
extends: mr-gating
duration: 3 min
predictor: fusion
gating: {signal: si}
faults:
  - {at: 60 s, for: 5 s, dropout: mr}
  - {at: 90 s, for: 5 s, freeze: mr}
  - {at: 120 s, for: 5 s, delay: mr, by: 1 s}
expect:
  gating_accuracy_pct: ">= 85"
  missed_gates: "<= 8"
  holds: "== 3"
  fault_held_after_s: "<= 1"
  fault_off_target_s: "<= 0.5"
