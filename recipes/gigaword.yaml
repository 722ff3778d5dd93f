# Rebuilds pretrained/gigaword, after gigaword_first.yaml. docs/checkpoints.md says where the
# corpora come from.
output: runs/gigaword

data:
  folder: data
  dev: headline/ap_dev.jsonl.gz
  cleaning: headlines
  student: runs/gigaword_first
  source_words: 56
  endings: 0.06
  joined: 0.04
  train:
    - file: headline/ap_train.jsonl.gz
      terms: LDC's public Gigaword sample; no licence seen
      teacher: {long_headlines: 1500, practice: 4316}
    - file: headline/gigaword_cased_train.jsonl.gz
      terms: LDC English Gigaword as cased by Song et al. 2020; LDC licence (not checked)
    - file: headline/compression_train.jsonl.gz
      terms: Google (Filippova and Altun 2013); provided "as is"
      texts: false
      teacher: {long_headlines: 1500, headlines: 8982, practice: 3000}
    - file: headline/gigaword_train.jsonl.gz
      terms: LDC English Gigaword as prepared by Rush et al. 2015; LDC licence (not checked)
      cased: false
      teacher: {practice: 4000}

model:
  checkpoint: runs/gigaword_first

train:
  steps: 1800
  batch_size: 32
  learning_rate: 0.0007
  average_from: 0.4
  latest_switch: 0.9
  check_every: 360
