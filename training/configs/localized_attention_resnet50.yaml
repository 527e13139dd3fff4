# The recipe of localized_attention.yaml, on a ResNet-50 whose weights come from Hugging Face.
kind: localized-attention
backbone:
  name: resnet50
  weights:
    repository: timm/resnet50.a1_in1k
    revision: 767268603ca0cb0bfe326fa87277f19c419566ef
    sha256: 773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb
