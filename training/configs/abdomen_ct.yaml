# The bundled model's first teacher, and a model in its own right. Train it on BTCV in the Decathlon layout.
name: abdomen-ct
description: CT of the adult abdomen, from the lower chest to the pelvis
limits:
  - It names structures and knows no disease. Metastases were labelled as liver.
  - It learned from portal-venous scans of one hospital, clipped to -125..275 HU. Unenhanced and arterial appearances were only simulated.
  - Bowel, bone, heart, lung and bladder were not labelled, and cannot be asked about.
  - It looks at the neighbouring slices too, and is a little less accurate on a lone slice.
  - The portal and splenic veins are one structure.
  - A mass that lies where an organ could be is sometimes named as that organ.
  - Children, transplants, situs inversus and large post-operative changes were not tested.
data:
  credit: >-
    Multi-Atlas Labeling Beyond the Cranial Vault (BTCV), MICCAI 2015 challenge, Vanderbilt University
    Medical Center, doi:10.7303/syn3193805; labelled by the challenge's raters. A third party's copy was used,
    clipped, cropped and resampled to 256x256.
  licence: >-
    CC BY 4.0 according to the documentation of kaiko-ai/eva. The terms on Synapse itself were not seen.
    The network started from timm's resnet18.a1_in1k (Apache-2.0), which was trained on ImageNet.
backbone: null
tiles: 9600
epochs: 4  # five times as many gave the same validation AUC, and a weaker domain check
learning_rate: 0.002
weight_decay: 0.1
normal_anatomy: true
preprocessing: {window_hu: [-125, 275], mm_per_pixel: 1.6, tile_pixels: 224, context_mm: 5.5, planes: [axial]}
