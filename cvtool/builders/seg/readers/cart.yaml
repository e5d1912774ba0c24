title: CART
layout: |
  labeled_rgbt_pairs/color/<flight>_eo-04824.jpg
  labeled_rgbt_pairs/thermal8/<flight>_thermal-04824.jpg
  labeled_rgbt_pairs/annotations/<flight>_mask-04824.png
  splits/    from https://github.com/aerorobotics/caltech-aerial-rgbt-dataset
tags: {group: slant-angle, viewpoint: slant-angle}
classes:
  - {value: 0, name: unknown, colour: [255, 36, 0], ignored: true}
  - {value: 1, name: background, colour: [0, 0, 0], ignored: true}
  - {value: 2, name: bare ground, colour: [242, 216, 196]}
  - {value: 3, name: rocky terrain, colour: [89, 70, 54]}
  - {value: 4, name: human-made structures, colour: [166, 166, 166]}
  - {value: 5, name: road, colour: [82, 89, 90]}
  - {value: 6, name: shrubs, colour: [155, 230, 0]}
  - {value: 7, name: trees, colour: [0, 138, 53]}
  - {value: 8, name: sky, colour: [0, 216, 245]}
  - {value: 9, name: water, colour: [13, 127, 252]}
  - {value: 10, name: vehicles, colour: [255, 249, 0]}
  - {value: 11, name: person, colour: [254, 0, 170]}
official:
  names: [unknown, background, bare_ground, boulders_rocky_terrain, human_made_structures, road,
    shrubs, trees, sky, water, vehicles, person]
  splits: [val]
