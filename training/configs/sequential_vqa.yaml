# The second paper's model 2: hidden size 768, RMSprop, dropout 0.3. See docs/open-questions.md.
kind: open-questions
name: sequential-vqa
design:
  name: faithful
  hidden: 768
  dropout: 0.3
# glove: glove.6B.300d.txt  # without it, a substitute is made from BERT's word pieces
optimizer: rmsprop
# The paper states none of these.
learning_rate: 0.0005
weight_decay: 0
batch_size: 112
epochs: 7
