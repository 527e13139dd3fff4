# The second paper's model 1: hidden size 1024, Adam, dropout 0.3. See docs/open-questions.md.
kind: open-questions
name: sequential-vqa-1024
design:
  name: faithful
  hidden: 1024
  dropout: 0.3
# glove: glove.6B.300d.txt  # without it, a substitute is made from BERT's word pieces
optimizer: adam
# The paper states none of these.
learning_rate: 0.0008
weight_decay: 0
batch_size: 112
epochs: 7
