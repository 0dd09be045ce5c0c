# The window is set on the marker block, so only the residual motion says where the target is.
description: Gating on the height of an abdominal marker, with no imaging.
duration: 3 min
training: 30 s
patient: {virtual: regular}
sensors:
  ir: {rate: 25 Hz, latency: 40 ms, noise: 0.05 mm, markers: 1}
predictor: none
gating: {signal: surrogate, threshold: 35 %}
beam: {on_delay: 100 ms, off_delay: 60 ms}
expect:
  gating_accuracy_pct: ">= 90"
  beam_outside_window_pct: "<= 12"
  residual_p95_mm: "<= 4"
