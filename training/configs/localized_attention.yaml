# Tascon-Morales, Márquez-Neila and Sznitman, "Localized Questions in Medical Visual Question Answering".
kind: localized-attention
backbone:
  name: resnet152 # frozen, with torchvision's ImageNet weights
  pixels: 448
architecture:
  method: localized-attention # or a baseline: no-mask, region-in-text, crop-region, draw-region
  word_size: 300
  question_size: 1024
  attention_size: 512
  glimpses: 2
  classifier_size: 1024
  dropout: 0.25
epochs: 100
patience: 20
batch_size: 64
learning_rate: 1.0e-4
