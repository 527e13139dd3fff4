# The bundled model. Train it on IDRiD as published. This file holds only the card's words.
name: fundus
description: colour fundus photographs of the posterior pole, with a field of about 50 degrees
limits:
  - It learned from 43 eyes with diabetic retinopathy, photographed by one camera at one clinic. Other cameras were not tested.
  - It saw no healthy eye and no other disease. Drusen, laser scars and reflections may be taken for lesions.
  - It does not grade retinopathy or macular edema, and cannot screen for them.
  - Its images were shrunk to 448 pixels, where a microaneurysm is a pixel or two and some vanish.
data:
  credit: >-
    Indian Diabetic Retinopathy Image Dataset (IDRiD), part A: Porwal, Pachade, Kamble, Kokare, Deshmukh,
    Sahasrabuddhe and Meriaudeau, IEEE Dataport, 2018; labelled by the data set's own graders. A third party's copy
    was used, shrunk to 448x298.
  licence: CC BY 4.0, according to the licence files that came with that copy.
