# localized_attention_resnet50.yaml with the attention in region_softmax.py. Put this folder on PYTHONPATH.
kind: localized-attention
architecture:
  attention: region_softmax:RegionSoftmax
backbone:
  name: resnet50
  weights:
    repository: timm/resnet50.a1_in1k
    revision: 767268603ca0cb0bfe326fa87277f19c419566ef
    sha256: 773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb
