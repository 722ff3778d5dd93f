# The first stage of pretrained/gigaword; gigaword_distilled.yaml is the second.
# docs/checkpoints.md says where the corpora come from.
output: runs/gigaword

data:
  folder: data
  dev: headline/ap_dev.jsonl.gz
  cleaning: headlines
  source_words: 56
  endings: 0.12
  joined: 0.06
  train:
    - file: headline/ap_train.jsonl.gz
      terms: LDC's public Gigaword sample; no licence seen
      repeat: 2
      teacher: {long_headlines: 4316}
    - file: headline/gigaword_cased_train.jsonl.gz
      terms: LDC English Gigaword as cased by Song et al. 2020; LDC licence (not checked)
    - file: headline/compression_train.jsonl.gz
      terms: Google (Filippova and Altun 2013); provided "as is"
      texts: false
      teacher: {long_headlines: 5000, headlines: 8982}
    - file: headline/gigaword_train.jsonl.gz
      terms: LDC English Gigaword as prepared by Rush et al. 2015; LDC licence (not checked)
      cased: false
      teacher: {long_headlines: 5000}

model:
  backbone: google/flan-t5-small
  revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab

train:
  steps: 3000
  batch_size: 32
  check_every: 250
