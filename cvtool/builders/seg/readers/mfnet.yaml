title: MFNet
layout: |
  images/00001D.png    four channels, of which the last is thermal
  labels/00001D.png
  train.txt  val.txt  test.txt
tags: {group: autonomous, viewpoint: ground}
classes:
  - {value: 0, name: unlabelled, colour: [0, 0, 0], of_interest: false,
     prompts: [road, sidewalk, building, wall, tree, grass, sky]}
  - {value: 1, name: car, colour: [64, 0, 128]}
  - {value: 2, name: person, colour: [64, 64, 0]}
  - {value: 3, name: bike, colour: [0, 128, 192]}
  - {value: 4, name: curve, colour: [0, 0, 192]}
  - {value: 5, name: car stop, colour: [128, 128, 0]}
  - {value: 6, name: guardrail, colour: [64, 64, 128]}
  - {value: 7, name: color cone, colour: [192, 128, 128]}
  - {value: 8, name: bump, colour: [192, 64, 0]}
official:
  names: [unlabeled, car, person, bike, curve, car_stop, guardrail, color_cone, bump]
  splits: [val]
