# The second stage of pretrained/gigaword: more of the teacher's headlines, and averaged weights.
output: runs/distilled

data:
  folder: data
  dev: headline/ap_dev.jsonl.gz
  cleaning: headlines
  source_words: 56
  endings: 0.08
  joined: 0.05
  train:
    - file: headline/ap_train.jsonl.gz
      terms: LDC's public Gigaword sample; no licence seen
      teacher: {long_headlines: 2500, headlines: 4316}
    - file: headline/gigaword_cased_train.jsonl.gz
      terms: LDC English Gigaword as cased by Song et al. 2020; LDC licence (not checked)
    - file: headline/compression_train.jsonl.gz
      terms: Google (Filippova and Altun 2013); provided "as is"
      texts: false
      teacher: {long_headlines: 3000}
    - file: headline/compression_uncased_train.jsonl.gz
      terms: Google (Filippova and Altun 2013); provided "as is"
      cased: false
      texts: false
      teacher: {headlines: 8000}
    - file: headline/gigaword_train.jsonl.gz
      terms: LDC English Gigaword as prepared by Rush et al. 2015; LDC licence (not checked)
      cased: false
      teacher: {long_headlines: 2500}

model:
  checkpoint: runs/gigaword

train:
  steps: 1600
  batch_size: 32
  learning_rate: 0.0008
  average_from: 0.3
  latest_switch: 0.9
  check_every: 400
  seed: 1
