# The bundled model's second teacher: a decoder on DINOv2-S.
tiles: 8000
epochs: 9
normal_anatomy: true
preprocessing: {window_hu: [-125, 275], mm_per_pixel: 1.6, tile_pixels: 224, planes: [axial]}
