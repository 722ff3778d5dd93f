"""The ids with a fixed meaning, which the model and the readers of sources share."""

PAD, EOS = 0, 1  # T5's pieces
# The word index of pieces that belong to no word: the prompt and end mark, and a field's name.
FRAME, LABEL = -1, -2
