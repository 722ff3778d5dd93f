# Rebuilds pretrained/wikibio. docs/checkpoints.md says where the corpora come from.
output: runs/wikibio

data:
  folder: data
  dev: table/wikipedia_bios_dev.jsonl.gz
  cleaning: biographies
  source_words: 64
  train:
    - file: table/wikibio_train.jsonl.gz
      terms: Lebret et al. 2016; CC BY-SA 3.0
      repeat: 4
    - file: table/wikipedia_bios_train.jsonl.gz
      terms: Wikipedia contributors; CC BY-SA
    - file: table/wikibio_silver_train.jsonl.gz
      terms: text CC BY-SA 3.0; casing and tables model-labelled, from rvente/nlgs-research, CC0
    - file: table/synthbio_train.jsonl.gz
      terms: Yuan et al. 2021; Apache-2.0 (not checked)

model:
  backbone: google/flan-t5-small
  revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
  prompt: "Biography:"
  length_exponent: 1.6

train:
  steps: 1000
