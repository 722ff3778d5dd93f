# Trains on your own data:
#   ctrlgen train recipes/custom.yaml data.train=my.csv output=runs/mine
# As it stands it trains on a small invented catalogue. docs/training.md lists every setting.
output: runs/custom

data:
  train: examples/catalogue.csv # JSONL or CSV; texts or tables
  dev: null # split off from the training file unless you name one
  text_field: null # found if it is called text, texts, description, headline, summary or target
  language: en

model:
  backbone: google/flan-t5-small # or another T5, or scratch
  checkpoint: null # a ctrlgen checkpoint to go on from, such as gigaword
  weights: adapters # or all

train:
  max_minutes: 10
  epochs: 8 # a small file is done before the time is up
