title: SemanticRT
layout: |
  rgb/img_00001.jpg
  thermal/img_00001.jpg
  labels/img_00001.png
  train.txt  val.txt  test.txt
tags: {group: general, viewpoint: ground}
classes:
  - {value: 0, name: background, colour: [0, 0, 0], of_interest: false,
     prompts: [road, sidewalk, building, wall, tree, grass, sky]}
  - {value: 1, name: car stop, colour: [72, 61, 39]}
  - {value: 2, name: bike, colour: [0, 0, 255]}
  - {value: 3, name: bicyclist, colour: [148, 0, 211]}
  - {value: 4, name: motorcycle, colour: [128, 128, 0]}
  - {value: 5, name: motorcyclist, colour: [64, 64, 128]}
  - {value: 6, name: car, colour: [0, 139, 139]}
  - {value: 7, name: tricycle, colour: [131, 139, 139]}
  - {value: 8, name: traffic light, colour: [192, 64, 0]}
  - {value: 9, name: box, colour: [126, 192, 238]}
  - {value: 10, name: pole, colour: [244, 164, 96]}
  - {value: 11, name: curve, colour: [211, 211, 211]}
  - {value: 12, name: person, colour: [205, 155, 155]}
official:
  names: ["background (unlabeled)", car_stop, bike, bicyclist, motorcycle, motorcyclist, car,
    tricycle, traffic_light, box, pole, curve, person]
  splits: [train, val, test, unsplit]
