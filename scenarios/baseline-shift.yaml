# The markers can't see the shift, so it takes the next verification image to find it.
description: Tracking through a 5 mm baseline shift, with the published regression and new training.
extends: tracking
patient: {virtual: regular}
predictor: vero
faults:
  - {at: 90.5 s, shift: 5 mm}
expect:
  fault_held_after_s: "<= 1.15"
  retrainings: "== 1"
  within_2mm_pct: ">= 65"
  duty_cycle_pct: ">= 65"
