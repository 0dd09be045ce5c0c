name: MR gating protocol
training: 70 %
patient: {virtual: liver}
# The paper gives a total delay of 0.5 s. Its traces are their own truth, so the frames add no noise.
sensors:
  mr: {rate: 5 Hz, latency: 300 ms, noise: 0 mm}
predictor: linear
gating: {signal: si, threshold: training-mean}
beam: {on_delay: 200 ms, off_delay: 200 ms}
