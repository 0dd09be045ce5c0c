# The window lies around the level of the hold in training. The beam waits until the target has settled in it.
description: Deep-inspiration breath holds, watched by cine MR.
duration: 5 min
training: 45 s
patient: {virtual: breath-hold}
sensors:
  mr: {rate: 5 Hz, latency: 300 ms, noise: 0.2 mm}
predictor: none
gating:
  signal: si
  breath_hold: {width: 6 mm, settle: 1 s}
beam: {on_delay: 200 ms, off_delay: 200 ms}
expect:
  duty_cycle_pct: ">= 30"
  beam_outside_window_pct: "<= 5"
  residual_p95_mm: "<= 4"
