# A German model from nothing, with its own vocabulary, on a few invented forecasts.
output: runs/wetter

data:
  train: examples/wetter.jsonl
  language: de

model:
  backbone: scratch
  width: 128

train:
  epochs: 30
  max_minutes: 5
