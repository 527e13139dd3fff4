# The bundled model. Train it on a folder that holds SLAKE, VQA-Med 2019 and VQA-RAD. See docs/open-questions.md.
kind: open-questions
name: open-questions
description: single CT, MR, X-ray and ultrasound images, as they are shown in teaching files
design:
  name: improved
  recalls: true  # the weights then hold each training picture's answers, and a short vector of it
views: 3
epochs: 16
limits:
  - It cannot diagnose. Every answer about disease is unsure.
  - It reads one slice at a time, at 224 pixels. It learned from exported pictures, so answers about scans are unsure.
  - It is sure only of questions that training asked of several pictures, in nearly the same words.
  - It names regions only as the structures that SLAKE labels, and those labels are partial.
  - Left and right are unreliable, since the training answers mix the patient's side with the picture's.
  - The sets name no patients, and neighbouring slices lie in different splits, which flatters the figures.
data:
  credit: >-
    SLAKE (Liu, Zhan, Xu, Ma, Yang and Wu, ISBI 2021); ImageCLEF VQA-Med 2019 (Ben Abacha, Hasan, Datla, Liu,
    Demner-Fushman and Müller, CLEF 2019); VQA-RAD (Lau, Gayen, Ben Abacha and Demner-Fushman, Scientific Data
    2018). The images of the last two are from MedPix. Third parties' copies were used, shrunk to 224 or 448
    pixels. The questions about regions are model-written, from SLAKE's masks and boxes.
  licence: >-
    VQA-Med 2019 is CC BY 4.0 according to its authors' README. SLAKE is CC BY 4.0 and VQA-RAD CC0 according to
    third parties' data set cards; their authors' own statements were not seen, nor the terms of MedPix or of
    SLAKE's upstream images.
