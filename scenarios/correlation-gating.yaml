# kV images teach the model where the target is for each marker height, and then check it once a second.
description: Gating on the position that a correlation model infers from the markers.
duration: 2 min
training: 40 s
patient: {virtual: regular}
sensors:
  ir: {rate: 30 Hz, latency: 25 ms, noise: 0.05 mm}
  kv: {interval: 200 ms, verify_every: 1 s, latency: 100 ms, noise: 0.2 mm}
predictor: fusion
gating: {signal: si, threshold: 35 %}
beam: {on_delay: 100 ms, off_delay: 60 ms}
expect:
  gating_accuracy_pct: ">= 93"
  beam_outside_window_pct: "<= 8"
  residual_p95_mm: "<= 4"
