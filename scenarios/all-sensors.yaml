description: Gating with MR at 5 Hz, IR at 60 Hz and kV at 80-640 ms together.
duration: 2 min
training: 30 s
patient: {virtual: liver}
sensors:
  mr: {rate: 5 Hz, latency: 300 ms, jitter: 10 ms, noise: 0.3 mm}
  ir: {rate: 60 Hz, latency: 25 ms, noise: 0.05 mm, occlusion: 2 %}
  kv: {interval: [80 ms, 640 ms], verify_every: 1 s, latency: 100 ms, noise: 0.2 mm, missed: 2 %}
predictor: fusion
gating: {signal: si, threshold: training-mean}
beam: {on_delay: 200 ms, off_delay: 200 ms, jitter: 5 ms}
faults:
  - {at: 80 s, for: 2 s, dropout: ir}
expect:
  gating_accuracy_pct: ">= 88"
  beam_outside_window_pct: "<= 8"
  fault_held_after_s: "<= 0.35"
